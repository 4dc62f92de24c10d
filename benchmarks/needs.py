"""What a study may need. Each check returns the remedy if the thing is absent, and else None."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from bnglove.model.stan import require_cmdstanpy

INSTALL_ALL = 'pip install -e ".[bench]"'


class Need(NamedTuple):
    label: str
    remedy: Callable[[], str | None]
    package: str | None = None  # the peer whose version belongs under a table


def _folder(name):
    root = os.environ.get("BNGLOVE_DATA")
    if not root:
        return "set BNGLOVE_DATA to the folder that docs/data.md describes"
    folder = Path(root, "data", name)
    return None if folder.is_dir() else f"fill {folder} as docs/data.md describes"


def _pip(module, package):
    def remedy():
        return None if find_spec(module) else f"pip install {package}"

    return Need(package, remedy, package)


def _stan():
    try:
        require_cmdstanpy()
    except ImportError:
        return "pip install cmdstanpy && install_cmdstan"
    return None


def rscript():
    return os.environ.get("RSCRIPT") or "Rscript"


def _r(package):
    loading = [rscript(), "-e", f"library({package})"]
    if shutil.which(rscript()) and not subprocess.run(loading, capture_output=True).returncode:
        return None
    return f"install r-{package} from conda-forge, and set RSCRIPT to its Rscript"


def _gpu():
    if not find_spec("torch"):
        return "pip install torch"
    import torch

    return None if torch.cuda.is_available() else "run it on a machine with a CUDA device"


def _linux():
    return None if sys.platform == "linux" else "run it on Linux, whose counters it reads"


NEEDS = {
    **{
        name: Need(f"data/{name}", partial(_folder, name))
        for name in ("en", "ja", "de", "ko", "eval", "graphs", "change", "senses")
    },
    "gensim": _pip("gensim", "gensim"),
    "sklearn": _pip("sklearn", "scikit-learn"),
    "jax": _pip("jax", "jax"),
    "torch": _pip("torch", "torch"),
    "dask": _pip("distributed", "distributed"),
    "minilm": _pip("sentence_transformers", "sentence-transformers"),
    "matplotlib": _pip("matplotlib", "matplotlib"),
    "stan": Need("CmdStan", _stan),
    "quanteda": Need("quanteda", partial(_r, "quanteda")),
    "rsparse": Need("rsparse", partial(_r, "rsparse")),
    "gpu": Need("a GPU", _gpu, "torch"),
    "linux": Need("Linux", _linux),
}
