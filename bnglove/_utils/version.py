"""How bnglove names itself in what it writes."""

from importlib.metadata import PackageNotFoundError, version


def name_and_version() -> str:
    """Return such as "bnglove 0.2.0"."""
    try:
        return f"bnglove {version('bnglove')}"
    except PackageNotFoundError:  # a source folder that was never installed
        return "bnglove"
