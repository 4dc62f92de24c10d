"""Optional packages, imported on use."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import `module`, or raise an ImportError that gives the install command."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'this needs {error.name}, which is not installed; run pip install "bnglove[{extra}]"'
        ) from error
