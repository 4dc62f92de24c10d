"""The benchmark of every feature. No test here depends on a time."""

import inspect
import re

import pytest

from benchmarks.width import timing
from benchmarks.width.cases import AREAS, Case
from benchmarks.width.inputs import Inputs
from bnglove.cli import main
from tests.api_reference import public_objects

CALLS = "\n".join(case.ours for cases in AREAS.values() for case in cases)

# Their time is that of another program, of other cases, or of copying a short list.
UNTIMED = {"variational", "sample", "check-stan", "to_torch", "to_jax", "from_pretrained"}
UNTIMED |= {"demo", "freeze", "get_feature_names_out"}


def test_every_public_function_and_command_has_a_case():
    functions = (name for name, it in public_objects() if callable(it) and not inspect.isclass(it))
    names = {name.split(".")[-1] for name in functions}
    timed = set(re.findall(r"(\w+)\(", CALLS))
    commands = set(main.commands) - set(re.findall(r"^bnglove (\S+)", CALLS, re.MULTILINE))
    assert (names - timed) | commands == UNTIMED


def test_a_case_gives_its_ratios_and_its_growth_beyond_the_job(monkeypatch, tmp_path):
    # In place of a clock, each side's value is taken for its time.
    monkeypatch.setattr(timing, "least_seconds", lambda works, is_warm: [f() for f in works])
    inputs = [Inputs(scale, tmp_path) for scale in (1, 10)]
    row = timing.measured("area", Case("scale ** 3", "4 * scale", job="scale ** 2"), inputs)
    assert (row.seconds, row.ratios, row.growth) == ([1, 1000], [0.25, 25], 10)
    assert timing.summary("area", [row]) == ("area", 1, 1, "12.62 / 25.00", "10.00")


def test_a_command_that_fails_is_not_timed(tmp_path):
    with pytest.raises(RuntimeError, match="No such command"):
        timing.as_process("bnglove {a}", Inputs(1, tmp_path), is_ours=True)()
