"""`bnglove evaluate`."""

import math
from typing import Any

import click

from bnglove import Score
from bnglove.cli import options
from bnglove.cli.inputs import open_file, vectors_of
from bnglove.cli.printing import print_json, print_rows


@click.command()
@options.file_options
@click.argument("pairs", nargs=-1, metavar="[PAIRS]...")
@options.analogies_option
@options.case_option
@options.scaling_option
@options.json_option
def evaluate(
    file: str,
    binary: bool | None,
    encoding: str,
    pairs: tuple[str, ...],
    analogies: tuple[str, ...],
    case_sensitive: bool,
    scaling: str | None,
    as_json: bool,
) -> None:
    """Score vectors on similarity and analogy sets.

    FILE is a fit or vectors. Each of PAIRS has rows of two words and people's judgement of them.
    """
    if not pairs and not analogies:
        raise click.UsageError("Give a file of pairs, or --analogies FILE.")
    vectors = vectors_of(open_file(file, binary, encoding), file, scaling)
    how: dict[str, Any] = {"case_insensitive": not case_sensitive, "encoding": encoding}

    results = []
    for path in pairs:
        try:
            score = vectors.evaluate_word_pairs(path, **how)
        except ValueError as error:
            raise ValueError(f"{error} (a file of analogies goes after --analogies)") from None
        results.append({"set": path, "measure": "spearman", **score_fields(score)})
    for path in analogies:
        score = vectors.evaluate_word_analogies(path, **how)
        sections = {name: score_fields(part) for name, part in score.sections.items()}
        results.append(
            {"set": path, "measure": "accuracy", **score_fields(score), "sections": sections}
        )

    if as_json:
        print_json(results)
    else:
        print_rows([("set", "measure", "score", "coverage"), *map(_row, results)])


def score_fields(score: Score, seed: int = 0) -> dict[str, Any]:
    """Return a score as JSON has it, with its 90% interval."""
    fields = {name: getattr(score, name) for name in ("score", "coverage", "n_scored", "n_total")}
    return fields | dict(zip(("low", "high"), score.interval(seed=seed), strict=True))


def _row(result: dict[str, Any]) -> tuple[str, ...]:
    score = "none" if math.isnan(result["score"]) else f"{result['score']:.3f}"
    coverage = "{coverage:.0%} ({n_scored:,} of {n_total:,})".format(**result)
    return result["set"], result["measure"], score, coverage
