"""`bnglove check-stan`."""

import click

from bnglove.cli.commands import command
from bnglove.cli.options import seed_option, threads_option
from bnglove.model.stan import (
    GENERAL_PROGRAM,
    GRADIENT_TOLERANCE,
    VALUE_TOLERANCE,
    cached_executable,
    compare_with_stan,
)

_ROW = "{:>5} {:>4} {:>8} {:>8} {:>22} {:>22} {:>11} {:>14}"


@command(example="--shapes 10", common="--shapes", name="check-stan")
@click.option(
    "--shapes",
    type=click.IntRange(min=0, max=10_000),
    default=4,
    show_default=True,
    help="Random shapes to try, beside the edge cases.",
)
@seed_option
@threads_option
def check_stan(shapes: int, seed: int, threads: int | None) -> None:
    """Compare our density and gradient with CmdStan's."""
    if not cached_executable(GENERAL_PROGRAM).exists():
        click.echo("Compiling the Stan program. This takes a few minutes, once.", err=True)

    click.echo(
        _ROW.format(
            "words", "dims", "clusters", "Jacobian", "ours", "Stan", "value error", "gradient error"
        )
    )
    n_disagreeing = 0
    for comparison in compare_with_stan(shapes, seed, threads):
        model = comparison.model
        n_disagreeing += not comparison.agrees
        click.echo(
            _ROW.format(
                len(model.counts.words),
                model.dims,
                model.clusters,
                "yes" if comparison.jacobian else "no",
                f"{comparison.ours:.15g}",
                f"{comparison.stan:.15g}",
                f"{comparison.value_error:.1e}",
                f"{comparison.gradient_error:.1e}",
            )
        )

    tolerances = f"{VALUE_TOLERANCE:g} in value and {GRADIENT_TOLERANCE:g} in gradient"
    if n_disagreeing:
        raise click.ClickException(f"{n_disagreeing} rows differ by more than {tolerances}")
    click.echo(f"All rows agree to {tolerances}.")
