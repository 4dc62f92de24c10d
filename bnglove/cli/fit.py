"""`bnglove fit`."""

import itertools
from pathlib import Path
from typing import Any, NoReturn

import click

import bnglove
from bnglove._utils.messages import message_of, printable
from bnglove.cli import options
from bnglove.cli.commands import INTERRUPTED, Heading, command, warn
from bnglove.cli.counts import connected, is_counted
from bnglove.cli.documents import TOKENIZING
from bnglove.cli.files import fit_of
from bnglove.cli.graphs import edge_options, is_graph
from bnglove.cli.info import print_summary
from bnglove.cli.training import MethodName, Trainer, method_options
from bnglove.io.archive import check_archive_path
from bnglove.io.reading import check_path
from bnglove.methods.registry import BAYESIAN, METHODS
from bnglove.report.page import check_installed, check_report_path
from bnglove.vi.choice import MOST_EXACT_WORDS

_bayesian_options = options.under(
    Heading.BAYESIAN,
    click.option(
        "--algorithm",
        type=click.Choice(["deterministic", "advi"]),
        help="Ours, or Stan's, which stops far from the optimum.  [default: deterministic]",
    ),
    click.option(
        "--likelihood",
        type=click.Choice(["auto", "exact", "sampled"]),
        help=f"auto is exact up to {MOST_EXACT_WORDS:,} words, and more if sparse.  "
        "[default: auto]",
    ),
    options.number_option("--max-iter", "A limit on the steps.  [default: 5000]"),
    click.option("--tol", type=float, help="A smaller one converges further.  [default: 0.005]"),
    click.option(
        "--dtype",
        type=click.Choice(["float32", "float64"]),
        help="The precision of the steps.  [default: by the counts]",
    ),
    click.option("--keep-copies", is_flag=True, help="Fit copies of a document as new evidence."),
    click.option("--init", metavar="FIT", help="Start from an earlier fit, with its options."),
    click.option(
        "--checkpoint",
        metavar="PATH",
        help="Save progress here. The same command goes on from it, and removes it when done.",
    ),
    click.option("--device", metavar="NAME", help="Sum over pairs through PyTorch, as on cuda."),
    click.option(
        "--device-memory", metavar="SIZE", help="What to use there.  [default: 60% of free]"
    ),
)


@command(
    example="texts/ -o my.fit --report my.html",
    common="-o --report --column --language --min-count --max-words --method",
)
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@options.output_option("Where to save the fit, or with .vec its vectors alone, as text.")
@click.option("--report", metavar="HTML", help="Also write the report here.")
@options.reading_options
@edge_options
@options.counting_options
@options.weights_option
@options.prior_options
@click.option(
    "--method",
    type=MethodName(),
    default=BAYESIAN,
    metavar="NAME",
    help=f"One of {', '.join(METHODS)}.  [default: {BAYESIAN}]",
)
@options.limit_options
@_bayesian_options
@method_options
@options.folds_option
@options.seed_option
@options.threads_option
@options.scheduler_option
@options.progress_option
@options.json_option
def fit(
    inputs: tuple[str, ...],
    output: str,
    report: str | None,
    method: str,
    init: str | None,
    folds: bool | None,
    seed: int,
    threads: int | None,
    scheduler: str | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Fit word vectors to text, a graph or saved counts.

    INPUT is files, folders, archives, patterns, or - for standard input. Text is counted in the
    way that suits its size. Ctrl-C keeps the Bayesian fit so far, and never replaces a file with
    it.
    """
    check_archive_path(output)
    if report is not None:
        check_report_path(report)
        check_installed()
    checkpoint = others["checkpoint"]

    typed = options.typed(others)
    if typed.get("algorithm") == "advi" and "tol" in typed:
        raise click.UsageError("--tol does not apply to --algorithm advi.")
    if method == BAYESIAN and typed.get("weights") == "harmonic":
        raise click.UsageError("The Bayesian model needs whole counts, so --weights flat.")
    if method != BAYESIAN and init is not None:
        raise ValueError(f"--init does not apply to {method}")
    if METHODS[method].needs_text and scheduler is not None:
        raise ValueError(f"--scheduler does not apply to {method}")
    start = {} if init is None else {"init": fit_of(bnglove.load(init), init)}
    like = start["init"].model.counts if start else None
    is_text = like and "tokenizer" in like.settings.get("corpus", {})
    has_own_tokens = {*TOKENIZING, "tokenize_like", "find_phrases"} & set(typed)
    if is_text and not (has_own_tokens or is_counted(inputs, typed)):
        typed["tokenize_like"] = init
    work: dict[str, Any] = {"threads": threads, "progress": progress}
    trainer = Trainer(inputs, [method], typed, seed, connected(scheduler), like=like, **work)

    result = None
    try:
        result = trainer.train(method, **start)
        _save(result, output, folds)
    except KeyboardInterrupt as interruption:
        so_far = getattr(interruption, "fit", result)
        if not isinstance(so_far, bnglove.Fit):
            raise
        _keep(so_far, output, checkpoint, as_json)
    if checkpoint is not None:
        check_path(checkpoint).unlink(missing_ok=True)

    if report is not None:
        title = Path(output).stem
        has_counts = not METHODS[method].needs_text
        edges = trainer.counts if has_counts and is_graph(trainer.counts) else None
        try:
            bnglove.report.write_report(result, report, edges=edges, title=title, seed=seed, **work)
        except KeyboardInterrupt:
            click.echo(printable(f"The finished fit is in {output}, with no report."), err=True)
            raise
    print_summary(result, as_json, file=output, **({} if report is None else {"report": report}))


def _save(result: bnglove.Fit | bnglove.Embedding, output: str, folds: bool | None) -> None:
    """Other tools take a .vec file for word2vec's text, which cannot record another geometry."""
    vectors = result.embedding if isinstance(result, bnglove.Fit) else result
    if output.lower().endswith(".vec") and vectors.geometry == "cosine":
        try:
            vectors.save_word2vec_format(output)
            return
        except ValueError as error:  # a word with a space must not cost the whole fit
            warn(f"{output} is in bnglove's own format, since " + message_of(error))
    if isinstance(result, bnglove.Fit):
        result.dispersion  # noqa: B018 (it is then saved, for later commands)
        result.save(output, folds=folds)
    else:
        result.save(output)


def _keep(so_far: bnglove.Fit, output: str, checkpoint: str | None, as_json: bool) -> NoReturn:
    """Save an interrupted fit under a name that no file has."""
    numbered = (f"{output}.interrupted-{number}" for number in itertools.count(2))
    names = itertools.chain([output, f"{output}.interrupted"], numbered)
    path = next(name for name in names if not check_path(name).exists())
    so_far.save(path)
    advice = "give it as INPUT and as --init" if checkpoint is None else "run the same command"
    message = f"Interrupted. The fit so far is in {path}. To go on, {advice}."
    click.echo(printable(message), err=True)
    print_summary(so_far, as_json, file=path)
    click.get_current_context().exit(INTERRUPTED)
