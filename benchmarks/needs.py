"""What a study may need. Each check returns the remedy if the thing is absent, and else None."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from bnglove.model.stan import require_cmdstanpy

INSTALL_ALL = 'pip install -e ".[bench]"'


class Need(NamedTuple):
    label: str
    remedy: Callable[[], str | None]
    version: Callable[[], str] | None = None  # of a peer, to go under its table


def _folder(name):
    root = os.environ.get("BNGLOVE_DATA")
    if not root:
        return "set BNGLOVE_DATA to the folder that docs/data.md describes"
    folder = Path(root, "data", name)
    return None if folder.is_dir() else f"fill {folder} as docs/data.md describes"


def pip_version(package):
    return f"{package} {version(package)}"


def _pip(module, package):
    def remedy():
        return None if find_spec(module) else f"pip install {package}"

    return Need(package, remedy, partial(pip_version, package))


def _extras():
    ours = "arviz fugashi jinja2 kiwipiepy matplotlib pandas plotly rjieba simplemma tomotopy"
    modules = [*ours.split(), "networkx", "openTSNE", "ot"]
    return None if all(map(find_spec, modules)) else 'pip install -e ".[test]"'


def _stan():
    try:
        require_cmdstanpy()
    except ImportError:
        return "pip install cmdstanpy && install_cmdstan"
    return None


def _stan_version():
    return "CmdStan {}.{}".format(*require_cmdstanpy().cmdstan_version())


def rscript():
    return os.environ.get("RSCRIPT") or "Rscript"


def _r(package):
    def asked():
        command = [rscript(), "-e", f"cat(format(packageVersion('{package}')))"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def remedy():
        if shutil.which(rscript()) and asked():
            return None
        return f"install r-{package} from conda-forge, and set RSCRIPT to its Rscript"

    return Need(package, remedy, lambda: f"{package} {asked()}")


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
    "dask": _pip("distributed", "distributed"),
    "minilm": _pip("sentence_transformers", "sentence-transformers"),
    "matplotlib": _pip("matplotlib", "matplotlib"),
    "extras": Need("the extras and their peers", _extras),
    "stan": Need("CmdStan", _stan, _stan_version),
    "quanteda": _r("quanteda"),
    "rsparse": _r("rsparse"),
    "gpu": Need("a GPU", _gpu, partial(pip_version, "torch")),
    "linux": Need("Linux", _linux),
}
