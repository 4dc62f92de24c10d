"""The same model, compiled into a cache and run by CmdStan."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_flag
from bnglove._utils.messages import brief
from bnglove.model.density import Model, checked_theta, kernel_of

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

_ALL_DIGITS = 18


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


class StanModel:
    """A `Model`'s twin in Stan, with the same data, θ and number of threads.

    Needs the ``stan`` extra and CmdStan. The first use compiles the program, which takes a few
    minutes; the executable is kept in ``$XDG_CACHE_HOME/bnglove`` or ``~/.cache/bnglove``.

    Parameters
    ----------
    model : Model

    Attributes
    ----------
    model : Model
    program : pathlib.Path
        The Stan source. That of the class has the published priors, and reads the original's data
        files. That of an instance takes the model's hyperparameters as data.
    """

    program = REFERENCE_PROGRAM

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"expected a bnglove.Model, got {brief(model)}")
        cmdstanpy = require_cmdstanpy()
        data = model.stan_data()
        self.model = model

        self._executable = self._compile()
        self._stan = cmdstanpy.CmdStanModel(exe_file=self._executable)
        folder = tempfile.mkdtemp(prefix="bnglove-stan-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._data_file = str(Path(folder) / "data.json")
        cmdstanpy.write_stan_json(self._data_file, data)

    def _compile(self) -> Path:
        if self.program == REFERENCE_PROGRAM:  # a subclass may have its own
            self.program = GENERAL_PROGRAM
        return compile_program(self.program)

    def log_density_gradient(
        self, theta: ArrayLike, *, jacobian: bool = True
    ) -> tuple[float, Floats]:
        """Return Stan's log density at θ, with the constant Σ log X! put back, and its gradient.

        Parameters
        ----------
        theta : array_like, shape (model.size,)
        jacobian : bool

        Returns
        -------
        value : float
        gradient : ndarray, shape (model.size,)
        """
        point = checked_theta(self.model, theta)
        check_flag("jacobian", jacobian)

        # cmdstanpy's log_prob takes constrained values only, and going there and back loses digits.
        with tempfile.TemporaryDirectory() as folder:
            point_file, output_file = Path(folder) / "theta.json", Path(folder) / "output.csv"
            point_file.write_text(json.dumps({"params_r": point.tolist()}), "utf-8")
            command = [
                str(self._executable),
                *("log_prob", f"unconstrained_params={point_file}", f"jacobian={int(jacobian)}"),
                *("data", f"file={self._data_file}"),
                *("output", f"file={output_file}", f"sig_figs={_ALL_DIGITS}"),
                f"num_threads={self.model.threads}",
            ]
            run = subprocess.run(command, capture_output=True, text=True, check=False)
            if run.returncode != 0:
                raise ValueError(f"CmdStan could not evaluate this theta: {run.stderr.strip()}")
            last_row = [
                row
                for row in output_file.read_text("utf-8", "replace").splitlines()
                if row[0] != "#"
            ][-1]

        # The header names the columns in column-major order, but the values follow θ.
        numbers = np.array(last_row.split(","), dtype=np.float64)
        return float(numbers[0]) - kernel_of(self.model).log_factorials, numbers[1:]

    def variational(self, **options: Any) -> Any:
        """Run Stan's own ADVI.

        Parameters
        ----------
        **options
            Passed to ``cmdstanpy.CmdStanModel.variational``: ``seed``, ``eta``, ``iter``, ...

        Returns
        -------
        cmdstanpy.CmdStanVB
        """
        with _stan_threads(self.model.threads):
            result = self._stan.variational(self._data_file, **{"sig_figs": _ALL_DIGITS, **options})

        # cmdstanpy 2 cannot read draws without these lines, which Stan writes only if it adapts.
        if not options.get("adapt_engaged", True) and hasattr(result, "csv_file"):
            with Path(result.csv_file).open("a", encoding="utf-8") as output:
                output.write(f"# Stepsize adaptation was off.\n# eta = {options.get('eta') or 1}\n")
        return result

    def sample(self, **options: Any) -> Any:
        """Run Stan's NUTS, which is practical for tens of words.

        Parameters
        ----------
        **options
            Passed to ``cmdstanpy.CmdStanModel.sample``: ``seed``, ``chains``, ``inits``, ...

        Returns
        -------
        cmdstanpy.CmdStanMCMC
        """
        # cmdstanpy runs 4 chains side by side unless told, and sets their threads itself.
        n_at_once = options.get("parallel_chains") or options.get("chains") or 4
        threads = max(1, self.model.threads // n_at_once)
        with _stan_threads(threads):
            return self._stan.sample(self._data_file, **{"threads_per_chain": threads, **options})


@contextmanager
def _stan_threads(threads: int) -> Iterator[None]:
    """Set the threads of ADVI, for which cmdstanpy has no argument."""
    before = os.environ.get("STAN_NUM_THREADS")
    os.environ["STAN_NUM_THREADS"] = str(threads)
    try:
        yield
    finally:
        if before is None:
            del os.environ["STAN_NUM_THREADS"]
        else:
            os.environ["STAN_NUM_THREADS"] = before
