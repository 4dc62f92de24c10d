from typing import Any, overload

from numpy.typing import ArrayLike

from bnglove._utils.arrays import Floats, Ints, Numbers

TILE_ROWS: int
CELLS_A_BATCH: int
SHARD: int
SKETCH_BINS: int
EMPTY_BIN: int

def simd_variants() -> list[str]: ...
def trim_heap() -> None: ...

class TiledCounts:
    def __init__(self, offsets: ArrayLike, columns: ArrayLike, values: ArrayLike, /) -> None: ...

def diagonal_and_totals(
    offsets: ArrayLike, columns: ArrayLike, values: ArrayLike, /
) -> tuple[Floats, Floats]: ...

class Pairs:
    @overload
    def __init__(self, counts: TiledCounts, simd: str, single_precision: bool, /) -> None: ...
    @overload
    def __init__(self, counts: TiledCounts, simd: str, /) -> None: ...
    def evaluate(
        self,
        offsets: Floats,
        shared: Floats,
        left: Floats,
        right: Floats,
        threads: int,
        /,
    ) -> tuple[float, Floats, Floats, Floats]: ...

class Density:
    def __init__(
        self, pairs: Pairs, n_dims: int, n_clusters: int, hyperparameters: dict[str, Any], /
    ) -> None: ...
    def value(self, theta: Floats, jacobian: bool, threads: int, /) -> float: ...
    def value_and_gradient(
        self, theta: Floats, jacobian: bool, threads: int, /
    ) -> tuple[float, Floats]: ...

def vector_gradients(
    means: Floats,
    variances: Floats,
    residual_sums: Floats,
    rate_weighted: Floats,
    word_factors: Floats,
    column_terms: Floats,
    diagonal_counts: Floats,
    intercept_terms: Floats,
    threads: int,
    /,
) -> tuple[float, Floats, Floats, Floats]: ...
def variance_terms(
    means: Floats, variances: Floats, rate_weighted: Floats, threads: int, /
) -> tuple[Floats, Floats]: ...
def fill_responsibilities(
    means: Floats,
    variances: Floats,
    weights: Floats,
    constants: Floats,
    linear: Floats,
    quadratic: Floats,
    out: Floats,
    simd: str,
    threads: int,
) -> None: ...
def sufficient_statistics(
    means: Floats, variances: Floats, responsibilities: Floats, simd: str, threads: int, /
) -> Floats: ...

class Reparameterisation:
    def __init__(
        self,
        origin: Floats,
        scales: Floats,
        partners: Floats,
        diagonal: Floats,
        prior_means: Floats,
        prior_precisions: Floats,
        simd: str,
        threads: int,
        /,
    ) -> None: ...
    def words(
        self, displacement: Floats, shift: Floats, rotation: Floats, /
    ) -> tuple[Floats, Floats, Floats, Floats]: ...
    def gradient(
        self,
        displacement: Floats,
        shift: Floats,
        rotation: Floats,
        variances: Floats,
        mean_gradients: Floats,
        variance_gradients: Floats,
        correction_gradients: Floats,
        weights: Floats,
        precision: Floats,
        tilt: Floats,
        /,
    ) -> tuple[Floats, Floats]: ...

class LbfgsHistory:
    def __init__(self, size: int, threads: int, /) -> None: ...
    def position(self) -> Floats: ...
    def choose_direction(self, gradient: Floats, /) -> None: ...
    def slope(self, gradient: Floats, /) -> float: ...
    def trial_point(self, length: float, /) -> Floats: ...
    def advance(self, length: float, before: Floats, after: Floats, /) -> None: ...
    def clear(self) -> None: ...

def pack_triangle(
    first: int,
    offsets: Ints,
    columns: Ints,
    values: Numbers,
    cursors: Ints,
    codes: Ints,
    large: Floats,
    threads: int,
) -> None: ...
def pack_rows(
    first: int | None, offsets: Ints, columns: Ints, values: Numbers
) -> tuple[Ints, Ints, Floats, Numbers]: ...
def pack_selection(
    rows: tuple[Any, ...],
    places: Ints,
    is_upper: bool,
    cursors: Ints,
    codes: Ints,
    large: Floats,
    threads: int,
) -> None: ...
def step_words(
    means: Floats,
    variances: Floats,
    momentum: tuple[Any, ...],
    pull: tuple[Any, ...],
    dimensions: tuple[Any, ...],
    tuning: tuple[Any, ...],
    learning_rate: float,
    largest_variance: float,
    simd: str,
    /,
) -> tuple[Floats, Floats]: ...
def accumulate_proposal(
    plain: Floats, factors: Floats, plain_share: float, ends: Floats, /
) -> None: ...
def draw_columns(
    ends: Floats, n_draws: Floats, starts: Floats, spans: Ints, columns: Ints, weights: Floats, /
) -> None: ...
def summarise_rows(rows: tuple[Any, ...], threads: int, /) -> tuple[Floats, Floats]: ...
def unpack_rows(rows: tuple[Any, ...], /) -> tuple[Ints, Ints, Floats]: ...
def window_sums(
    tokens: Ints,
    weights: Numbers,
    is_binary: bool,
    features: Floats,
    places: Ints,
    sums: Floats,
    simd: str,
) -> None: ...
def code_rows(values: Floats, first: int, end: int, simd: str, /) -> tuple[Ints, Floats]: ...
def row_sums(
    right: Floats,
    mirror: Ints,
    tiling: tuple[Any, ...],
    rows: tuple[Any, ...],
    scales: Floats | None,
    rate_weighted: Floats,
    count_weighted: Floats,
    simd: str,
    threads: int,
) -> None: ...

class Loss:
    def targets_of(self, word: int, seed: int, /) -> tuple[list[int], list[float]]: ...

class NegativeSampling(Loss):
    def __init__(self, weights: Floats, n_draws: int, /) -> None: ...

class HierarchicalSoftmax(Loss):
    def __init__(self, weights: Ints | Floats, /) -> None: ...

class AliasSampler:
    def __init__(self, weights: Floats, /) -> None: ...

class Graph:
    def __init__(self, offsets: Ints, targets: Ints, weights: Floats, /) -> None: ...

class DistanceLoss:
    def __init__(
        self, width: int, n_noise: int, is_ball: bool, radius: float, temperature: float
    ) -> None: ...

def train_line(
    inputs: Floats,
    outputs: Floats,
    width: int,
    loss: Loss,
    graph: Graph,
    n_edges: int,
    rates: tuple[float, float],
    seed: int,
    simd: str,
) -> float: ...
def train_points(
    points: Floats,
    loss: DistanceLoss,
    noise: AliasSampler,
    spares_neighbours: bool,
    graph: Graph,
    n_edges: int,
    rates: tuple[float, float],
    seed: int,
    simd: str,
) -> float: ...
def train_windows(
    inputs: Floats,
    outputs: Floats,
    width: int,
    loss: Loss,
    tokens: Ints,
    extras: Ints | None,
    window: int,
    from_mean: bool,
    rates: tuple[float, float],
    seed: int,
    simd: str,
) -> float: ...
def train_cells(
    left: Floats,
    right: Floats,
    width: int,
    rows: Ints,
    columns: Ints,
    targets: Floats,
    weights: Floats,
    rate: float,
    constant: Floats | None,
    simd: str,
) -> float: ...
def train_swivel(
    left: Floats,
    right: Floats,
    width: int,
    blocks: Ints,
    places: Ints,
    counts: Floats,
    rate: float,
    simd: str,
) -> float: ...

class ScannedText:
    def merged_ids(self) -> Ints: ...
    def tokens(self) -> list[str]: ...

def count_line_feeds(text: str, /) -> int: ...
def scan_text(text: bytes, /) -> ScannedText: ...
def scan_prose(text: bytes, classes: Ints, /) -> ScannedText: ...
def without_links(text: bytes, classes: Ints, /) -> str: ...
def expanded(ids: Ints, bounds: Ints, numbers: Ints, /) -> Ints: ...

class WordTable:
    def absorb(self, piece: ScannedText, /) -> None: ...
    def words_from(self, first: int, /) -> list[str]: ...

def histogram(ids: Ints, n_words: int, /) -> Ints: ...
def select_tokens(
    ids: Ints,
    renumbering: Ints,
    gap: int,
    keeps_gaps: bool,
    chances: Floats,
    seed: int,
    tokens_before: int,
    tokens: Ints,
    /,
) -> tuple[int, Ints]: ...
def place_tokens(piece: Ints, offset: int, cursors: Ints, positions: Ints, /) -> None: ...
def hash_documents(ids: Ints, word_hashes: Ints, carried: Ints, fewest_words: int, /) -> Ints: ...
def sketch_documents(ids: Ints, word_codes: Ints, enough: int, /) -> Ints: ...
def choose_originals(
    sketches: Ints,
    earlier: Ints,
    later: Ints,
    least_share: float,
    fewest_bins: int,
    takes_short: bool,
    /,
) -> Ints: ...
def cohesion(ids: Ints, is_rare: Numbers, reach: int, lag: int, /) -> tuple[Ints, int]: ...
