"""A progress bar on a terminal or in a notebook, and silence elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from bnglove._utils.checks import check_flag

# Takes the amount of work just done, and a few words on the state of things.
Advance: TypeAlias = Callable[[int, str], None]


def _is_watched() -> bool:
    """Whether standard error is a terminal, or a notebook's cell, which also redraws a line."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return is_notebook or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(label: str, total: int | None, unit: str, shown: bool | None) -> Iterator[Advance]:
    """Draw a bar on standard error. With `shown` None, only for long work that someone sees."""
    automatic = shown is None
    if automatic:
        shown = _is_watched()
    if not check_flag("progress", shown):
        yield lambda amount, status: None
        return

    from tqdm import tqdm

    with tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        unit_scale=unit in ("characters", "tokens"),
        delay=0.3 if automatic else 0,
        leave=False,
    ) as bar:

        def advance(amount: int, status: str) -> None:
            bar.set_postfix_str(status, refresh=False)
            bar.update(amount)

        yield advance
