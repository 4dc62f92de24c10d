"""How the commands of `questions` print and save an answer."""

import datetime
from typing import Any

import click

import bnglove
from bnglove import Answer, Associations, Differences, Explanation, Keyness, Senses
from bnglove._utils.messages import printable
from bnglove.analysis.answer import compares_any, n_findings, ranked_columns
from bnglove.analysis.explanation import lines_of
from bnglove.analysis.keyness import as_ratio
from bnglove.analysis.overview import Overview
from bnglove.cli.commands import print_json, print_rows
from bnglove.io.fields import write_table
from bnglove.io.tables.rows import listed
from bnglove.posterior.tables import as_rows
from bnglove.uncertainty.results import columns_of

_MOST_RATE_COLUMNS = 5
_CLOSEST = 10
_MOST_SCORES_A_ROW = 12


def save_columns(path: str, columns: dict[str, Any]) -> None:
    """Write a table."""
    write_table(path, list(columns), map(_plain, as_rows(columns)))


def _plain(value: Any) -> Any:
    """Return dates as text, and named tuples as dicts, at any depth."""
    if isinstance(value, bnglove.Scores):
        return records_of(columns_of(value))
    if hasattr(value, "_asdict") or isinstance(value, dict):
        items = value.items() if isinstance(value, dict) else value._asdict().items()
        return {str(key): _plain(each) for key, each in items}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.isoformat() if isinstance(value, datetime.date) else value


def records_of(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Return each row, as JSON has it."""
    return [dict(zip(columns, _plain(row), strict=True)) for row in as_rows(columns)]


def _public(explanation: Explanation) -> dict[str, Any]:
    return {name: value for name, value in vars(explanation).items() if not name.startswith("_")}


def print_as_json(result: Answer, explanations: list[Explanation]) -> None:
    """Print all of an answer."""
    has_pairs = not isinstance(result, Differences) or "pairs" in ranked_columns(result, 0)
    tables = ["scores"] * isinstance(result, Associations) + ["contrasts"] * has_pairs
    tables = ["shares"] if isinstance(result, Senses) else tables
    print_json(
        {
            "discoveries": result.discoveries,
            "words": records_of(ranked_columns(result)),
            **{name: _plain(getattr(result, name)) for name in tables},
            "explanations": [_plain(_public(each)) for each in explanations],
            "matched": result.matched,
            "untested": result.untested,
            "left_out": result.left_out,
            "units": result.units,
            "method": result.method,
            "references": result.references,
            "settings": result.settings,
        }
    )


def print_as_text(result: Answer, topn: int, explanations: list[Explanation]) -> None:
    """Print the first discoveries, or all the words that were named."""
    is_chosen = result.settings["words"] is not None
    n_rows = None if is_chosen else min(topn, n_findings(result))
    compares = compares_any(result)
    records = records_of(ranked_columns(result, n_rows))
    if isinstance(result, Associations):
        _print_table(_scores_by_word(result, [record["word"] for record in records]))
    _print_table([_cells(record, result) for record in records])
    if lagging := [record["word"] for record in records if _lags(record)]:
        click.echo(f"Merely behind the baseline, which is no finding (p = 1): {listed(lagging)}.")

    overview = Overview.of(result)
    left_out = ", ".join(f"{number:,} ({reason})" for reason, number in result.left_out.items())
    found = f"{overview.found}. {printable(overview.on_untested)}"
    click.echo("Discoveries: " * compares + found.rstrip())
    if isinstance(result, Differences) and result.discoveries:
        if any(each is not None for each in result.within_topics):
            click.echo(f"Also found within topics: {result.within_topics.count(True):,}.")
        else:
            click.echo("The topics follow what is compared too closely for a test within topics.")
    click.echo(f"Documents: {overview.n_documents:,}." + f" Left out: {left_out}." * bool(left_out))
    click.echo(f"Independent units: {printable(result.units)}.")
    if compares and not result.discoveries and not is_chosen:
        closest = ", ".join(ranked_columns(result, _CLOSEST)["word"])
        click.echo(f"The closest, which chance can explain: {printable(closest)}.")
    if compares and not result.discoveries:
        click.echo(overview.on_finding_nothing)
    for explanation in explanations:
        click.echo("\n" + "\n".join(map(printable, lines_of(explanation))))


def _lags(record: dict[str, Any]) -> bool:
    """Say whether a word's own contrast lies between zero and the baseline."""
    return "baseline" in record and record["value"] * (record["value"] + record["baseline"]) < 0


def _print_table(lines: list[dict[str, str]]) -> None:
    if lines:
        has_phrases = any(line.get("phrase") for line in lines)
        names = [name for name in lines[0] if name != "phrase" or has_phrases]
        print_rows([names, *([line[name] for name in names] for line in lines)])
        click.echo()


def _scores_by_word(result: Associations, words: list[str]) -> list[dict[str, str]]:
    """Return a column of scores for each group or period. If those are many, each has a row."""
    scores = [each for each in records_of(columns_of(result.scores)) if each["word"] in words]
    *down, across = result.scores.settings["label"]
    if len({each[across] for each in scores}) > _MOST_SCORES_A_ROW:
        down, across = [across, *down[1:]], "word"
        scores = [each for each in scores if each["word"] in words[:_MOST_SCORES_A_ROW]]
    rows: dict[tuple[Any, ...], dict[str, str]] = {}
    for each in scores:
        labels, value = {name: str(each[name]) for name in down}, each["value"]
        row = rows.setdefault(tuple(labels.values()), labels)
        row[f" {each[across]}"] = "" if value != value else f"{value:6.3f}"
    return [row for row in rows.values() if any(list(row.values())[len(down) :])]


def _cells(record: dict[str, Any], result: Answer) -> dict[str, str]:
    def interval(name: str, written: Any = "{:.3f}".format) -> str:
        return "{} ({} to {})".format(*(written(record[each]) for each in (name, "low", "high")))

    word = "+ " * bool(record["goes_with"]) + record["word"] + " (name)" * bool(record["is_name"])
    if isinstance(result, Senses):
        return {"word": word} | _cells_of_senses(record)
    labels = (name for name in ("group", "period", "contrast") if name in record)
    cells = {"word": word} | {name: str(record[name]) for name in labels}
    if isinstance(result, Keyness):
        effect = "growth" if "growth" in record else "ratio"
        cells["growth of ratio" if "growth" in record else "ratio"] = interval(effect, as_ratio)
    elif isinstance(result, Associations):
        cells["value"] = interval("value")
        if "baseline" in record:
            cells["baseline"] = f"{record['baseline']:.3f}"
        cells["p"] = f"{record['p_value']:.2g}"
    else:
        cells |= {"shrunk": f"{record['shrunk_distance']:.3f}", "distance": interval("distance")}
    cells["q"] = f"{record['q_value']:.2g}"
    for name in (name for name in ("within_topics", "senses_shifted") if name in record):
        cells[name.replace("_", " ")] = {True: "yes", False: "no", None: ""}[record[name]]
    if "turning_point" in record:
        turned = "{turning_point} ({turning_low} to {turning_high})".format(**record)
        cells["turned"] = "" if record["turning_point"] is None else turned
    cells["uses"] = f"{record['frequency']:,}"
    rates = {k.removeprefix("per_million_"): v for k, v in record.items() if "per_million_" in k}
    if len(rates) <= _MOST_RATE_COLUMNS:
        cells |= {f"{group}/million": f"{rate:,.0f}" for group, rate in rates.items()}
    cells["phrase"] = record["phrase"] or ""
    if "differs_from" in record:
        cells["differs from"] = record["differs_from"]
    if "pairs" in record:
        first, *more = record["pairs"].split(";")
        cells["pairs"] = first + "; ..." * bool(more)
    return cells


def _cells_of_senses(record: dict[str, Any]) -> dict[str, str]:
    cells = {"uses": f"{record['frequency']:,}"}
    if "sense" in record:
        shift = "{sense}, {contrast}: {value:+.2f} ({low:+.2f} to {high:+.2f})".format(**record)
        tested = {"share of sense": shift, "q": f"{record['q_value']:.2g}"}
        cells |= dict.fromkeys(tested, "") if record["sense"] is None else tested
    return cells | {name: record[name] for name in ("gained", "lost", "senses") if name in record}
