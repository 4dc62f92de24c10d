"""`bnglove compare`."""

import math
import warnings
from typing import Any

import click

from bnglove import Embedding, Fit, FitWarning, Score
from bnglove.cli import options
from bnglove.cli.evaluate import score_fields
from bnglove.cli.inputs import is_counted
from bnglove.cli.messages import warn
from bnglove.cli.methods import BAYESIAN, METHODS, MethodName, method_options
from bnglove.cli.printing import print_json, print_rows
from bnglove.cli.training import Trainer

_QUICK_METHODS = (BAYESIAN, "ppmi-svd", "lsa", "glove", "word2vec", "cbow")


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "--method",
    "--methods",
    "listed",
    multiple=True,
    metavar="NAMES",
    help=f"Any of {BAYESIAN}, {', '.join(METHODS)}, with commas; or all.  "
    f"[default: {','.join(_QUICK_METHODS)}]",
)
@click.option("--pairs", multiple=True, metavar="FILE", help="Judged pairs of words. Repeatable.")
@options.analogies_option
@options.case_option
@options.reading_options
@options.counting_options
@options.limit_options
@method_options
@options.seed_option
@options.threads_option
@options.progress_option
@options.json_option
def compare(
    inputs: tuple[str, ...],
    listed: tuple[str, ...],
    pairs: tuple[str, ...],
    analogies: tuple[str, ...],
    case_sensitive: bool,
    seed: int,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Train several methods on one corpus, and score them.

    INPUT is text, or saved counts for the methods that need no more. It is read and counted once.
    Each option goes to the methods that have it. The Bayesian model is always among them.
    """

    def scores_of(vectors: Embedding) -> list[tuple[str, str, Score]]:
        how: dict[str, Any] = {"case_insensitive": not case_sensitive}
        return [
            *((path, "spearman", vectors.evaluate_word_pairs(path, **how)) for path in pairs),
            *(
                (path, "accuracy", vectors.evaluate_word_analogies(path, **how))
                for path in analogies
            ),
        ]

    scores_of(Embedding([[1]], ["a"]))  # a faulty file is found before the work
    typed = options.typed(others)
    names = _names(listed, is_counted(inputs, typed))
    trainer = Trainer(inputs, names, typed, seed, threads=threads, progress=progress)
    trainer.prepare()

    results: list[dict[str, Any]] = []
    for name in names:
        try:
            vectors = _vectors(trainer, name)
            scores = [
                {"set": path, "measure": measure, **score_fields(score, seed)}
                for path, measure, score in scores_of(vectors)
            ]
        except (ValueError, MemoryError) as error:  # the others' work is not lost
            warn(f"{name} failed: {error}")
            results.append({"method": name, "error": str(error)})
            continue
        sizes = {"n_words": len(vectors), "n_dims": vectors.vectors.shape[1]}
        results.append(
            {"method": name, "seconds": trainer.seconds[name], **sizes, "scores": scores}
        )

    shared = {stage: time for stage, time in trainer.seconds.items() if stage not in names}
    if as_json:
        print_json({"seconds": shared, "methods": results})
    else:
        _print_table(results, shared, [*pairs, *analogies])
    if any("error" in result for result in results):
        click.get_current_context().exit(1)


def _names(listed: tuple[str, ...], has_no_text: bool) -> list[str]:
    given = [name.strip() for names in listed for name in names.split(",")]
    if given in ([], ["all"]):
        usable = [name for name in METHODS if not (has_no_text and METHODS[name].needs_text)]
        given = [name for name in usable if given or name in _QUICK_METHODS]
    context = click.get_current_context()
    chosen = (MethodName().convert(name, None, context) for name in given)
    return list(dict.fromkeys([BAYESIAN, *chosen]))


def _vectors(trainer: Trainer, name: str) -> Embedding:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)
        result = trainer.train(name)
    if not isinstance(result, Fit):
        return result
    for note in result.notes:
        warn(f"{name}: {note}")
    return result.embedding


def _print_table(results: list[dict[str, Any]], shared: dict[str, float], sets: list[str]) -> None:
    rows = [["method", "seconds", "dims", *map(click.format_filename, sets, [True] * len(sets))]]
    trained = [result for result in results if "error" not in result]
    for result in trained:
        costs = f"{result['seconds']:.1f}", str(result["n_dims"])
        rows.append([result["method"], *costs, *map(_with_interval, result["scores"])])
    if sets and trained:  # every method has the same words
        covered = ("{n_scored:,} of {n_total:,}".format(**score) for score in trained[0]["scores"])
        rows.append(["coverage", "", "", *covered])
    print_rows(rows)

    stages = ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in shared.items())
    click.echo(f"\nOnce for all: {stages}." + " Intervals are 90%, by bootstrap." * bool(sets))


def _with_interval(score: dict[str, Any]) -> str:
    if math.isnan(score["score"]):
        return "none"
    return "{score:.3f} [{low:.3f}, {high:.3f}]".format(**score)
