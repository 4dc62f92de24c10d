"""The same model, compiled into a cache and run by CmdStan, and its comparison with ours."""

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
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bnglove._utils.arrays import Floats
from bnglove._utils.checks import check_flag
from bnglove._utils.messages import brief
from bnglove.counting import Counts
from bnglove.model.density import Model, checked_theta, kernel_of
from bnglove.model.hyperparameters import Hyperparameters

# Building the package copies the programs to beside this file. A checkout has them in stan/.
_HERE = Path(__file__).parent
_PROGRAMS = _HERE if (_HERE / "bnglove.stan").exists() else _HERE.parents[1] / "stan"

REFERENCE_PROGRAM = _PROGRAMS / "bnglove.stan"
# Stan has no optional data, so the first stays for data files that have no hyperparameters.
GENERAL_PROGRAM = _PROGRAMS / "hyperparameters.stan"

_HOW_TO_INSTALL = (
    "Install it with `micromamba create -p DIR -c conda-forge cmdstan` and set "
    "CMDSTAN=DIR/bin/cmdstan, or with `python -m cmdstanpy.install_cmdstan`"
)

_ALL_DIGITS = 18

VALUE_TOLERANCE = 1e-10
GRADIENT_TOLERANCE = 1e-8

# (V, D, K): the smallest, one-sided ones, and one of several blocks.
_EDGE_SHAPES = [(1, 1, 1), (7, 1, 4), (7, 4, 1), (250, 20, 20)]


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


class Comparison(NamedTuple):
    """Ours against Stan's at one θ."""

    model: Model
    jacobian: bool
    ours: float
    stan: float
    gradient_error: float  # the largest of |ours - Stan's| / max(1, |Stan's|)

    @property
    def value_error(self) -> float:
        """The relative difference of the log densities."""
        return abs(self.ours - self.stan) / abs(self.stan)

    @property
    def agrees(self) -> bool:
        """Whether both differences are within their tolerances."""
        return self.value_error <= VALUE_TOLERANCE and self.gradient_error <= GRADIENT_TOLERANCE


def random_hyperparameters(rng: np.random.Generator) -> Hyperparameters:
    """Draw them all. One of the two concentrations is fixed."""
    fixed, shape, rate, *others = rng.lognormal(size=7).tolist()
    both = [fixed, (shape, rate)][:: rng.choice([-1, 1])]
    return Hyperparameters(
        dimension_alpha=both[0],
        group_alpha=both[1],
        group_sigma=(others[0], others[1]),
        centre_sd=others[2],
        intercept_sd=others[3],
    )


def compare_with_stan(n_random: int, seed: int, threads: int | None) -> Iterator[Comparison]:
    """Compare on the edge shapes and on `n_random` more, with and without the Jacobian.

    Every other problem has random hyperparameters.
    """
    rng = np.random.default_rng(seed)
    shapes = _EDGE_SHAPES + rng.integers(2, [200, 40, 25], size=(n_random, 3)).tolist()

    for number, (n_words, dims, clusters) in enumerate(shapes):
        matrix = np.triu(rng.poisson(rng.lognormal(rng.uniform(-3, 2), 1.5, (n_words, n_words))))
        matrix[0, 0] += 1
        counts = Counts(matrix, map(str, range(n_words)))
        hyperparameters = random_hyperparameters(rng) if number % 2 == 0 else None
        model = Model(counts, dims, clusters, hyperparameters=hyperparameters, threads=threads)
        stan = StanModel(model)

        for jacobian in (True, False):
            theta = rng.normal(scale=0.7, size=model.size)
            value, gradient = model.log_density_gradient(theta, jacobian=jacobian)
            stan_value, stan_gradient = stan.log_density_gradient(theta, jacobian=jacobian)
            errors = np.abs(gradient - stan_gradient) / np.maximum(1, np.abs(stan_gradient))
            yield Comparison(model, jacobian, value, stan_value, float(errors.max()))
