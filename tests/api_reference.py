"""Writes docs/api.md from the docstrings, when run as `python -m tests.api_reference`."""

import functools
import importlib
import inspect
import re
import textwrap

import bnglove
from tests.helpers import ROOT

MODULES = ("bnglove", "bnglove.methods", "bnglove.report", "bnglove.sklearn")
REFERENCE = ROOT / "docs" / "api.md"

_SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_PROPERTIES = (property, functools.cached_property)


def public_objects():
    """Yield each dotted name with its object. A class is followed by its own members."""
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            if inspect.ismodule(found := getattr(module, name)):
                continue
            yield f"{module.__name__}.{name}", found
            for member, value in _members(found) if inspect.isclass(found) else ():
                if member in _attributes(found):
                    continue
                home = getattr(getattr(value, "__func__", value), "__module__", None) or ""
                is_method = home.startswith("bnglove") and inspect.isroutine(value)
                if not member.startswith("_") and (is_method or isinstance(value, _PROPERTIES)):
                    bound = value if isinstance(value, _PROPERTIES) else getattr(found, member)
                    yield f"{module.__name__}.{name}.{member}", bound


def _members(kind):
    """Yield the members of a class, after those of any bases of ours that are not public."""
    for base in reversed(kind.__mro__):
        is_hidden = base.__module__.startswith("bnglove") and base.__name__ not in bnglove.__all__
        if base is kind or is_hidden:
            yield from vars(base).items()


def signature_of(found):
    """Without annotations or self. None for what users do not call."""
    if isinstance(found, _PROPERTIES) or (
        inspect.isclass(found) and issubclass(found, BaseException)
    ):
        return None
    if inspect.isclass(found) and "Parameters\n" not in inspect.getdoc(found):
        return None
    parameters = inspect.signature(found).parameters.values()
    return inspect.Signature(
        [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    )


def _sections(found):
    summary, *rest = _SECTION.split(inspect.getdoc(found))
    return summary.strip(), dict(zip(rest[::2], rest[1::2], strict=True))


def _entries(section):
    """Return the heads of a NumPy-style section, each with the text that is indented below it."""
    entries = re.findall(r"^(\S.*)\n?((?:\n* .*\n?)*)", section, re.MULTILINE)
    return [(head, " ".join(text.split())) for head, text in entries]


def _attributes(found):
    heads = [head for head, _ in _entries(_sections(found)[1].get("Attributes", ""))]
    return [name for head in heads for name in head.partition(" : ")[0].split(", ")]


def _markdown(name, found):
    summary, sections = _sections(found)
    signature, is_member = signature_of(found), name.split(".")[-2][0].isupper()
    title = name.split(".", 1 + name.startswith(MODULES[1:]))[-1] if is_member else name
    blocks = [f"{'###' if is_member else '##'} `{title}`"]
    if signature is not None:
        call = f"{name.rpartition('.')[2]}{signature}"
        blocks.append(textwrap.fill(call, 100, initial_indent=" " * 4, subsequent_indent=" " * 8))
    blocks.append(summary)
    for heading, section in sections.items():
        items = []
        for head, text in _entries(section):
            names, _, kind = head.partition(" : ")
            item = f"- `{names}`" + f" ({kind})" * bool(kind) + f": {text}" * bool(text)
            items.append(textwrap.fill(item, 100, subsequent_indent="  ", break_on_hyphens=False))
        blocks.append("\n".join([f"{heading}:\n", *items]))
    return "\n\n".join(blocks).replace("``", "`")


def reference():
    """Return docs/api.md."""
    top = "# API reference\n\n<!-- Made from the docstrings by `python -m tests.api_reference`. -->"
    return "\n\n".join([top, *(_markdown(*each) for each in public_objects())]) + "\n"


if __name__ == "__main__":
    REFERENCE.write_text(reference(), encoding="utf-8")
