"""`bnglove evaluate` and `bnglove compare`."""

import math
import warnings
from typing import Any

import click

from bnglove import Embedding, Fit, FitWarning, Score
from bnglove._utils.messages import message_of
from bnglove.cli import options
from bnglove.cli.commands import Heading, command, print_json, print_rows, warn
from bnglove.cli.counts import holds_edges, is_counted, load_saved_counts, pair_reading
from bnglove.cli.files import open_file, vectors_of
from bnglove.cli.graphs import edge_options, edge_results, open_edges, refuse_edge_options
from bnglove.cli.training import MethodName, Trainer, method_options
from bnglove.methods.registry import BAYESIAN, METHODS

_QUICK_METHODS = (BAYESIAN, "ppmi_svd", "lsa", "glove", "word2vec", "cbow", "poincare")
_GRAPH_METHODS = (BAYESIAN, "poincare", "euclidean", "line")


@command(
    example="my.fit --pairs wordsim353.tab --analogies questions.txt",
    common="--pairs --analogies --edges --known",
)
@options.file_options
@click.argument("sets", nargs=-1, metavar="[PAIRS]...")
@options.pairs_option
@options.pair_columns_option
@options.analogies_option
@click.option("--edges", metavar="FILE", help="An edge list or saved counts, to rank.")
@click.option("--known", metavar="FILE", help="The fitted edges, if --edges were held out.")
@edge_options
@options.case_option
@options.scaling_option
@options.threads_option
@options.progress_option
@options.json_option
def evaluate(
    file: str,
    binary: bool | None,
    geometry: str | None,
    encoding: str,
    unicode_errors: str | None,
    sets: tuple[str, ...],
    pairs: tuple[str, ...],
    analogies: tuple[str, ...],
    edges: str | None,
    known: str | None,
    case_sensitive: bool,
    scaling: str | None,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Score vectors on similarity and analogy sets, or on the edges of a graph.

    FILE is a fit or vectors. Each of PAIRS has rows of two words and people's judgement of them;
    --pairs means the same.
    """
    pairs = (*sets, *pairs)
    if not pairs and not analogies and edges is None:
        raise click.UsageError("Give a file of pairs, --analogies FILE or --edges FILE.")
    if edges is None:
        refuse_edge_options(options.typed(others), "--edges")
        if known is not None:
            raise click.UsageError("--known goes with --edges.")
    if known is not None and others["closure"]:
        raise click.UsageError(
            "--closure would add fitted edges to held-out ones; split the closure."
        )
    content = open_file(file, binary, geometry, encoding, unicode_errors)
    vectors = vectors_of(content, file, scaling)
    how: dict[str, Any] = {"case_insensitive": not case_sensitive, "encoding": encoding}

    typed = options.typed(others)
    results = []
    for path in pairs:
        try:
            score = vectors.evaluate_word_pairs(path, **how, **pair_reading(typed))
        except ValueError as error:
            raise ValueError(
                message_of(error) + " (a file of analogies goes after --analogies)"
            ) from None
        results.append({"set": path, "measure": "spearman", **score_fields(score)})
    for path in analogies:
        score = vectors.evaluate_word_analogies(path, **how, threads=threads)
        sections = {name: score_fields(part) for name, part in score.sections.items()}
        results.append(
            {"set": path, "measure": "accuracy", **score_fields(score), "sections": sections}
        )
    if edges is not None:
        reading = typed | {"encoding": encoding}
        reading.pop("pair_columns", None)
        ranker = content if isinstance(content, Fit) and scaling is None else vectors
        ranked = ranker.evaluate_edges(
            open_edges(edges, reading),
            known=None if known is None else open_edges(known, reading),
            threads=threads,
            progress=progress,
        )
        results += edge_results(edges, ranked)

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


@command(
    example="texts/ --methods glove,word2vec --pairs wordsim353.tab",
    common="--methods --pairs --analogies --dims --column",
)
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "--methods",
    "listed",
    multiple=True,
    metavar="NAMES",
    help=f"Any of {', '.join(METHODS)}, with commas; or all.  "
    f"[default: {','.join(_QUICK_METHODS)}; for a graph {','.join(_GRAPH_METHODS)}]",
)
@options.pairs_option
@options.analogies_option
@options.under(
    Heading.SCORING,
    click.option(
        "--held-out",
        type=float,
        metavar="FRACTION",
        help="Score a graph on this fraction of its edges, unseen.  [default: on the fitted edges]",
    ),
)
@options.case_option
@options.reading_options
@edge_options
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
    held_out: float | None,
    case_sensitive: bool,
    seed: int,
    threads: int | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Train several methods on one corpus or graph, and score them.

    INPUT is text, edges, or saved counts for the methods that need no more. It is read and counted
    once. Each option goes to the methods that have it. The Bayesian model is always among them.
    """

    def scores_of(vectors: Embedding) -> list[dict[str, Any]]:
        how: dict[str, Any] = {"case_insensitive": not case_sensitive}
        scores = [(path, "spearman", vectors.evaluate_word_pairs(path, **how)) for path in pairs]
        for path in analogies:
            if vectors.geometry == "poincare":  # it has no analogies
                score = Score(math.nan, 0, trial.evaluate_word_analogies(path).n_total)
            else:
                score = vectors.evaluate_word_analogies(path, **how, threads=threads)
            scores.append((path, "accuracy", score))
        return [
            {"set": path, "measure": measure, **score_fields(score, seed)}
            for path, measure, score in scores
        ]

    scores_of(trial := Embedding([[1]], ["a"]))  # a faulty file is found before the work
    typed = options.typed(others)
    work: dict[str, Any] = {"threads": threads, "progress": progress}
    saved = load_saved_counts(inputs, typed)
    is_graph = holds_edges(saved, typed)
    if held_out is not None and not is_graph:
        raise ValueError("--held-out applies only to a graph, as read with --format edges")
    names = _names(
        listed, is_counted(inputs, typed), _GRAPH_METHODS if is_graph else _QUICK_METHODS
    )
    trainer = Trainer(inputs, names, typed, seed, saved=saved, **work)
    tested = trainer.counts  # now, so that a fault of the input is not taken for one method's
    if held_out is not None:
        tested = trainer.hold_out(held_out)

    def outcome(name: str) -> dict[str, Any]:
        result = _trained(trainer, name)
        vectors = result.embedding if isinstance(result, Fit) else result
        sizes = {"n_words": len(vectors), "n_dims": vectors.vectors.shape[1]}
        fields = {"seconds": trainer.seconds[name], **sizes, "scores": scores_of(vectors)}
        if is_graph:
            ranked = result.evaluate_edges(tested, known=trainer.counts, **work)
            fields["edges"] = edge_results("held out" if held_out else "fitted", ranked)
        return fields

    results: list[dict[str, Any]] = []
    for name in names:
        try:
            results.append({"method": name, **outcome(name)})
        except (ValueError, MemoryError) as error:  # the others' work is not lost
            warn(f"{name} failed: " + message_of(error))
            results.append({"method": name, "error": str(error)})

    shared = {stage: time for stage, time in trainer.seconds.items() if stage not in names}
    if as_json:
        print_json({"seconds": shared, "methods": results})
    else:
        _print_table(results, shared, [*pairs, *analogies], is_graph)
    if any("error" in result for result in results):
        click.get_current_context().exit(1)


def _names(listed: tuple[str, ...], has_no_text: bool, defaults: tuple[str, ...]) -> list[str]:
    given = [name.strip() for names in listed for name in names.split(",")]
    if given in ([], ["all"]):
        wanted = METHODS if given else defaults
        given = [name for name in wanted if not (has_no_text and METHODS[name].needs_text)]
    context = click.get_current_context()
    chosen = (MethodName().convert(name, None, context) for name in given)
    return list(dict.fromkeys([BAYESIAN, *chosen]))


def _trained(trainer: Trainer, name: str) -> Fit | Embedding:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)
        result = trainer.train(name)
    for note in result.notes if isinstance(result, Fit) else []:
        warn(f"{name}: " + note)
    return result


def _print_table(
    results: list[dict[str, Any]], shared: dict[str, float], sets: list[str], is_graph: bool
) -> None:
    ranking = ["mean rank", "MAP"] * is_graph
    titles = [click.format_filename(path, shorten=True) for path in sets]
    rows = [["method", "seconds", "dims", *ranking, *titles]]
    trained = [result for result in results if "error" not in result]
    for result in trained:
        cells = [result["method"], f"{result['seconds']:.1f}", str(result["n_dims"])]
        if is_graph:
            rank, precision = (each["score"] for each in result["edges"])
            cells += [f"{rank:.2f}", f"{precision:.3f}"]
        rows.append([*cells, *map(_with_interval, result["scores"])])
    if sets and trained:  # every method has the same words
        covered = ("{n_scored:,} of {n_total:,}".format(**score) for score in trained[0]["scores"])
        rows.append(["coverage", *[""] * (2 + len(ranking)), *covered])
    print_rows(rows)

    stages = ", ".join(f"{stage} {seconds:.1f} s" for stage, seconds in shared.items())
    click.echo(f"\nOnce for all: {stages}." + " Intervals are 90%, by bootstrap." * bool(sets))


def _with_interval(score: dict[str, Any]) -> str:
    if math.isnan(score["score"]):
        return "none"
    return "{score:.3f} [{low:.3f}, {high:.3f}]".format(**score)
