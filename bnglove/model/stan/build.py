"""Finds CmdStan, and compiles Stan programs into a cache."""

import hashlib
import os
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

# Building the package copies the programs to beside this file. A checkout has them in stan/.
_HERE = Path(__file__).parent
_PROGRAMS = _HERE if (_HERE / "bnglove.stan").exists() else _HERE.parents[2] / "stan"

REFERENCE_PROGRAM = _PROGRAMS / "bnglove.stan"
# Stan has no optional data, so the first stays for data files that have no hyperparameters.
GENERAL_PROGRAM = _PROGRAMS / "hyperparameters.stan"

_HOW_TO_INSTALL = (
    "Install it with `micromamba create -p DIR -c conda-forge cmdstan` and set "
    "CMDSTAN=DIR/bin/cmdstan, or with `python -m cmdstanpy.install_cmdstan`"
)


def require_cmdstanpy() -> ModuleType:
    """Return cmdstanpy if it can run, or raise an ImportError that says what to install."""
    try:
        import cmdstanpy
    except ImportError as error:
        raise ImportError(
            "running Stan needs cmdstanpy and CmdStan. Get the first with "
            f'`pip install "bnglove[stan]"`. As for CmdStan: {_HOW_TO_INSTALL}'
        ) from error
    try:
        cmdstanpy.cmdstan_path()
    except ValueError as error:
        where = f" at CMDSTAN={os.environ['CMDSTAN']}" if os.environ.get("CMDSTAN") else ""
        raise ImportError(f"CmdStan was not found{where}. {_HOW_TO_INSTALL}") from error
    return cmdstanpy


def cached_executable(program: Path, **options: dict[str, Any]) -> Path:
    """Return where the executable of `program` belongs: a new place for each source and CmdStan."""
    cmdstanpy = require_cmdstanpy()
    build = repr((cmdstanpy.cmdstan_path(), cmdstanpy.cmdstan_version(), options))
    digest = hashlib.sha256(program.read_bytes() + build.encode()).hexdigest()[:16]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    ending = ".exe" if os.name == "nt" else ""
    return cache / "bnglove" / f"{program.stem}-{digest}{ending}"


def compile_program(program: Path, **options: dict[str, Any]) -> Path:
    """Return the threaded executable of `program`, given stanc_options and cpp_options."""
    executable = cached_executable(program, **options)
    if executable.exists():
        return executable

    cmdstanpy = require_cmdstanpy()
    cpp_options = {"STAN_THREADS": True, **options.get("cpp_options", {})}
    # conda's CmdStan links only with the compiler that is installed beside it.
    for compiler in Path(cmdstanpy.cmdstan_path()).parent.glob("*-conda-*-c++"):
        cpp_options["CXX"] = str(compiler)

    executable.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=executable.parent) as folder:
        source = Path(folder) / program.name
        source.write_bytes(program.read_bytes())
        built = cmdstanpy.compile_stan_file(source, **{**options, "cpp_options": cpp_options})
        Path(built).replace(executable)
    return executable
