"""The help of each command: an example, a few common options, and the rest under headings."""

import re
import shlex

import pytest

from bnglove.cli import main
from bnglove.cli.commands import Heading
from tests.cli.helpers import run

MOST_COMMON = MOST_UNGROUPED = 7


def flags_by_heading(name):
    parts = re.split(r"^(\S.*):\n", run(name, "--help").stdout, flags=re.MULTILINE)
    return {
        heading: re.findall(r"^  (-[\w-]+)", text, re.MULTILINE)
        for heading, text in zip(parts[3::2], parts[4::2], strict=True)  # after the example
    }


@pytest.mark.parametrize("name", main.commands)
def test_the_help_begins_with_an_example_that_parses(name):
    _usage, example, *_ = run(name, "--help").stdout.split("\n\n")
    title, program, command, *arguments = shlex.split(example)
    assert (title, program, command) == ("Example:", "bnglove", name)
    assert main.commands[name].make_context(name, list(arguments)).params
    assert {each for each in arguments if each.startswith("-")} <= set(main.commands[name].common)


@pytest.mark.parametrize("name", main.commands)
def test_every_option_is_under_one_heading_and_the_common_ones_come_first(name):
    command, listed = main.commands[name], flags_by_heading(name)
    assert next(iter(listed)) == Heading.COMMON.value
    assert set(listed) <= {heading.value for heading in Heading}
    options = [each for each in command.params if each.param_type_name == "option"]
    shown = [flag for flags in listed.values() for flag in flags]
    assert sorted(shown) == sorted(["-h", *(each.opts[0] for each in options)])

    assert sorted(listed[Heading.COMMON.value]) == sorted(command.common)
    assert {each.opts[0] for each in options if each.required} <= set(command.common)
    assert len(command.common) <= MOST_COMMON
    assert len(listed.get(Heading.OWN.value, [])) <= MOST_UNGROUPED


def test_the_help_says_how_units_are_chosen():
    text = " ".join(run("differences", "--help").stdout.split())
    assert "document lets each document stand alone. [default: the units are found]" in text
