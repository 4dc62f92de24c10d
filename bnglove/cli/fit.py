"""`bnglove fit`."""

import itertools
from pathlib import Path
from typing import Any, NoReturn

import click

import bnglove
from bnglove.cli import options
from bnglove.cli.info import print_summary
from bnglove.cli.inputs import check_apart, check_not_read, connected, fit_of, gather_counts
from bnglove.cli.messages import INTERRUPTED
from bnglove.cli.printing import printable
from bnglove.inference.fitting import check_options
from bnglove.inference.request import MOST_EXACT_WORDS
from bnglove.report.page import check_installed
from bnglove.support.archive import check_archive_path
from bnglove.support.reading import check_path
from bnglove.support.writing import check_writable

_FITTING = (
    *("max_dims", "max_clusters", "algorithm", "likelihood", "max_iter", "tol", "dtype"),
    *("checkpoint", "device", "device_memory"),
)


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@options.output_option("Where to save the fit.")
@click.option("--report", metavar="HTML", help="Also write the report here.")
@options.reading_options
@options.counting_options
@options.number_option("--max-dims", "A limit on the dimensions.  [default: 200]")
@options.number_option("--max-clusters", "A limit on the clusters.  [default: 100]")
@click.option(
    "--algorithm",
    type=click.Choice(["deterministic", "advi"]),
    help="Ours, or Stan's, which stops far from the optimum.  [default: deterministic]",
)
@click.option(
    "--likelihood",
    type=click.Choice(["auto", "exact", "sampled"]),
    help=f"auto is exact up to {MOST_EXACT_WORDS:,} words.  [default: auto]",
)
@options.number_option("--max-iter", "A limit on the steps.  [default: 5000]")
@click.option("--tol", type=float, help="A smaller one converges further.  [default: 0.005]")
@click.option(
    "--dtype",
    type=click.Choice(["float32", "float64"]),
    help="The precision of the steps.  [default: by the counts]",
)
@click.option("--init", metavar="FIT", help="Start from an earlier fit.")
@click.option(
    "--checkpoint",
    metavar="PATH",
    help="Save progress here. The same command goes on from it, and removes it when done.",
)
@click.option("--device", metavar="NAME", help="Sum over pairs through PyTorch, as on cuda.")
@click.option("--device-memory", metavar="SIZE", help="What to use there.  [default: 60% of free]")
@options.seed_option
@options.threads_option
@options.scheduler_option
@options.progress_option
@options.json_option
def fit(
    inputs: tuple[str, ...],
    output: str,
    report: str | None,
    init: str | None,
    seed: int,
    threads: int | None,
    scheduler: str | None,
    progress: bool | None,
    as_json: bool,
    **others: Any,
) -> None:
    """Fit word vectors to text or to saved counts.

    INPUT is files, folders, archives, patterns, or - for standard input. Ctrl-C keeps the fit so
    far, and never replaces a file with it.
    """
    check_archive_path(output)
    check_not_read(output, inputs, others)
    if report is not None:
        check_writable(report)
        check_apart(report, [*inputs, init, output])
        check_not_read(report, inputs, others)
        check_installed()
    if (checkpoint := others["checkpoint"]) is not None:
        check_apart(checkpoint, [*inputs, init, output, report])

    counting = options.typed(others)
    fitting = {name: counting.pop(name) for name in _FITTING if name in counting}
    if fitting.get("algorithm") == "advi" and "tol" in fitting:
        raise click.UsageError("--tol does not apply to --algorithm advi.")
    check_options(**fitting, client=scheduler)
    earlier = None if init is None else fit_of(bnglove.load(init), init)

    work: dict[str, Any] = {
        "client": connected(scheduler),
        "threads": threads,
        "progress": progress,
    }
    counts = gather_counts(inputs, counting, seed, **work)

    result = None
    try:
        result = bnglove.fit(counts, init=earlier, seed=seed, **work, **fitting)
        result.dispersion  # noqa: B018 (it is then saved, for later commands)
        result.save(output)
    except KeyboardInterrupt as interruption:
        so_far = getattr(interruption, "fit", result)
        if so_far is None:
            raise
        _keep(so_far, output, checkpoint, as_json)
    if checkpoint is not None:
        check_path(checkpoint).unlink(missing_ok=True)

    if report is not None:
        title = Path(output).stem
        try:
            bnglove.report.write_report(result, report, title=title, seed=seed, progress=progress)
        except KeyboardInterrupt:
            click.echo(printable(f"The finished fit is in {output}, with no report."), err=True)
            raise
    print_summary(result, as_json, file=output, **({} if report is None else {"report": report}))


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
