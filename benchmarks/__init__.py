"""Benchmarks and studies. `python -m benchmarks --help` says how to run them."""

import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SCRATCH = ROOT / ".benchmarks"  # git ignores it

# After a plain `pip install .`, the checkout's package has no extension and hides the one that has.
if not PathFinder.find_spec("_native", [str(ROOT / "bnglove")]):
    _whole_path = sys.path.copy()
    sys.path[:] = [each for each in _whole_path if Path(each).resolve() != ROOT]
    try:
        import bnglove  # noqa: F401
    except ModuleNotFoundError as error:
        raise SystemExit(f"{error}. In {ROOT}, run: pip install .") from None
    sys.path[:] = _whole_path
    os.environ["PYTHONSAFEPATH"] = "1"  # the same for the interpreters that a study starts
