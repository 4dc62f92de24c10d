"""The sums over pairs on a PyTorch device, in batches that fit in its memory."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats, Ints, Numbers
from bnglove._utils.checks import TooLargeError, check_bytes
from bnglove._utils.extras import require
from bnglove._utils.messages import brief, keyword, option
from bnglove._utils.native import native
from bnglove.backends.base import Backend
from bnglove.backends.rows import Factors, RowSums, Tiling
from bnglove.counting import Counts
from bnglove.counting.packed_rows import PackedRows
from bnglove.model.pairs import PairKernel

_FRACTION_OF_FREE_MEMORY = 0.6  # the rest is for PyTorch's cache and other programs
_CPU_BUDGET = 10**9

_ARRAYS_LIKE_A_FACTOR = 6  # the two factors, the two sums, and one of them in float64
_BYTES_A_CELL = 16
_MOST_CELLS_A_BLOCK = 2**24


class Device:
    """A device that is known to work. `budget` is how many bytes of its memory to use."""

    def __init__(self, name: object, memory: int | str | None) -> None:
        self.torch = torch = require("torch", "gpu")
        try:
            self._device = torch.device(name if isinstance(name, torch.device) else str(name))
        except RuntimeError:
            self._device = None
        if self._device is None or self._device.type not in ("cuda", "cpu"):
            raise ValueError(f"device must be 'cuda', 'cuda:N' or 'cpu', got {brief(name)}")

        is_gpu = self._device.type == "cuda"
        if is_gpu and (self._device.index or 0) >= torch.cuda.device_count():
            found = (
                f"finds {torch.cuda.device_count()} GPU(s)" if torch.version.cuda else "has no CUDA"
            )
            raise ValueError(
                keyword("device", str(name))
                + f" is not there: PyTorch {torch.__version__} {found}; leave out "
                + keyword("device")
                + " to use the CPU"
            )

        if memory is not None:
            self.budget = check_bytes("device_memory", memory)
        elif is_gpu:
            free, _ = torch.cuda.mem_get_info(self._device.index)  # 2.3 refuses a bare "cuda"
            self.budget = int(_FRACTION_OF_FREE_MEMORY * free)
        else:
            self.budget = _CPU_BUDGET

    def send(self, array: Numbers) -> Any:
        """Return a tensor on the device, which must not be changed."""
        return self.torch.from_numpy(np.require(array, requirements=["C", "W"])).to(self._device)

    def has_room(self, n_bytes: int) -> bool:
        """Return whether the budget covers this."""
        return n_bytes <= self.budget

    def check_room(self, n_bytes: int) -> None:
        """Refuse words whose own arrays leave no room for the work."""
        if not self.has_room(n_bytes):
            raise TooLargeError(
                f"the words' vectors need a budget of {n_bytes / 1e6:,.0f} MB on the"
                f" device, and it is {self.budget / 1e6:,.0f} MB; raise "
                + option("device_memory")
                + ", or lower "
                + option("max_dims")
            )

    @contextmanager
    def naming_shortage(self) -> Iterator[None]:
        """Turn PyTorch's lack of memory into an error that names the option."""
        try:
            yield
        except self.torch.cuda.OutOfMemoryError:
            raise TooLargeError(
                "the device ran out of memory with a budget of "
                f"{self.budget / 1e6:,.0f} MB; lower " + option("device_memory")
            ) from None


class DeviceTiling:
    """A tiling, cut into batches. `is_whole` says that every tile has every column."""

    def __init__(self, device: Device, tiling: Tiling, n_words: int) -> None:
        self._device, self._torch, self._n_words = device, device.torch, n_words
        self._spans = tiling.spans[
            np.argsort(tiling.spans[:, 2] - tiling.spans[:, 3], kind="stable")
        ]
        self._rows, self._columns = (device.send(part).long() for part in tiling[1:3])
        self._weights = device.send(tiling.weights)
        self._is_shared = bool((tiling.spans[:, 2:] == [0, len(tiling.columns)]).all())
        self.is_whole = self._is_shared and len(tiling.columns) == n_words

    def batches(self, width: int, item_bytes: int) -> Iterator[tuple[Any, Any, Any]]:
        """Yield rows, columns and weights in pieces that fit in half of the budget."""
        room = self._device.budget // (8 * item_bytes)  # for one array of rates or of partners
        if self._is_shared:
            step = max(1, int(min(room / width, room**0.5)))
            for first in range(0, len(self._rows), step):
                for start in range(0, len(self._columns), step):
                    at = np.s_[None, start : start + step]
                    yield (
                        self._rows[None, first : first + step],
                        self._columns[at],
                        self._weights[at],
                    )
            return

        most, first = max(1, room // max(width, native.TILE_ROWS)), 0
        lengths = self._spans[:, 3] - self._spans[:, 2]
        while first < len(lengths):
            longest = int(lengths[first])
            n_alike = int(np.sum(2 * lengths[first:] >= longest))  # bounds the padding
            n_tiles = max(1, min(n_alike, most // max(longest, width)))
            spans = self._device.send(self._spans[first : first + n_tiles])
            places, is_row = self._ranges(spans[:, 0], spans[:, 1], native.TILE_ROWS)
            rows = self._rows[places].where(is_row, -1)
            for start in range(0, longest, most):
                places, is_in = self._ranges(
                    spans[:, 2] + start, spans[:, 3], min(most, longest - start)
                )
                yield rows, self._columns[places], self._weights[places] * is_in
            first += n_tiles

    def weights_of(self, rows: Any, columns: Any) -> Any:
        """Return the weight of each column in the tile of its row, which may be 0."""
        tile_of_word, keys, weights = self._index
        wanted = tile_of_word[rows] * self._n_words + columns
        places = self._torch.searchsorted(keys, wanted)
        return weights[places] * (keys[places] == wanted)

    @cached_property
    def _index(self) -> tuple[Any, Any, Any]:
        """Return each word's tile, and the rising keys tile × V + column with their weights."""
        torch, spans = self._torch, self._device.send(self._spans)

        def listed(begins: Any, ends: Any) -> tuple[Any, Any]:
            tiles = torch.repeat_interleave(ends - begins)
            shifts = ends - (ends - begins).cumsum(0)
            return tiles, torch.arange(len(tiles), device=tiles.device) + shifts[tiles]

        tiles, places = listed(spans[:, 0], spans[:, 1])
        tile_of_word = tiles.new_zeros(self._n_words).index_put_((self._rows[places],), tiles)
        tiles, places = listed(spans[:, 2], spans[:, 3])
        last_key = tiles.new_tensor([len(spans) * self._n_words])  # ends every search
        keys = torch.cat([tiles * self._n_words + self._columns[places], last_key])
        return tile_of_word, keys, torch.cat([self._weights[places], self._weights.new_zeros(1)])

    def _ranges(self, begins: Any, ends: Any, length: int) -> tuple[Any, Any]:
        """Return a row of places from each beginning, and which of them lie before its end."""
        places = begins[:, None] + self._torch.arange(length, device=begins.device)
        is_in = places < ends[:, None]
        return places * is_in, is_in


class TorchBackend(Backend):
    """Half of the device's budget is for the words and the counts, and half for work on them."""

    def __init__(self, kernel: PairKernel, threads: int, device: Device) -> None:
        super().__init__(kernel, threads)
        self.device, self._torch = device, device.torch
        self._rows = kernel.packed_rows(threads)
        self._blocks_by_dtype: dict[Any, list[Callable[[], Any]]] = {}

    def row_sums(self, factors: Factors, tiling: Tiling, scales: Floats | None = None) -> RowSums:
        """Send the factors, and take the sums in batches."""
        send = self.device.send
        self.device.check_room(4 * _ARRAYS_LIKE_A_FACTOR * factors.right.nbytes)
        with self.device.naming_shortage():
            sent = factors._replace(right=send(factors.right))
            sums: Any = self.sums_on_device(sent, tiling, None if scales is None else send(scales))
            return RowSums(*(part.cpu().numpy() for part in sums))

    def rows_among(self, words: Ints) -> PackedRows:
        """Select from the packed rows, which stay in the main memory."""
        return self._rows.among(words, self.threads)

    def on_counts(self, counts: Counts) -> "TorchBackend":
        """Return a back end on the same device."""
        return TorchBackend(PairKernel(counts), self.threads, self.device)

    def sums_on_device(self, factors: Factors, tiling: Tiling, scales: Any = None) -> RowSums:
        """Do what `row_sums` does, from tensors to tensors."""
        right: Any = factors.right
        torch, (_, mirror, rate_width, count_width) = self._torch, factors
        left = right[:, self.device.send(mirror).long()]
        in_logs, in_rates, in_counts = (
            right[:, :width].contiguous() for width in (len(mirror), rate_width, count_width)
        )
        sample = DeviceTiling(self.device, tiling, len(right))

        by_rates = right.new_zeros((len(right) + 1, rate_width), dtype=torch.float64)
        batches = sample.batches(right.shape[1], right.element_size()) if rate_width else ()
        for rows, columns, weights in batches:
            # rows: (tiles, n), columns and weights: (tiles, m). Padding is the row -1, or weight 0.
            rates = torch.bmm(left[rows], in_logs[columns].transpose(1, 2)).exp_()
            rates.mul_(weights[:, None, :])
            is_no_pair = (rows[:, :, None] == columns[:, None, :]) | (weights[:, None, :] == 0)
            sums = torch.bmm(rates.masked_fill_(is_no_pair, 0), in_rates[columns])
            by_rates[rows] += sums  # a mask would make the device wait, so padding has a spare row

        by_counts, first = right.new_zeros((len(right), count_width)), 0
        for load in self._count_blocks(right.dtype):
            block = load()
            own = slice(first, first + block.shape[0])
            if count_width:
                counts = block if scales is None else self._log_ratios(block, first, scales)
                by_counts[own] = counts @ in_counts
            if rate_width and not sample.is_whole:
                by_rates[own] += self._at_counts(block, first, left, in_logs, sample) @ in_rates
            first = own.stop
        return RowSums(by_rates[:-1].to(right.dtype), by_counts)

    def _count_blocks(self, dtype: Any) -> list[Callable[[], Any]]:
        if dtype not in self._blocks_by_dtype:
            self._blocks_by_dtype = {dtype: self._blocks(dtype)}  # one at a time
        return self._blocks_by_dtype[dtype]

    def _log_ratios(self, block: Any, first: int, scales: Any) -> Any:
        offsets, columns = block.crow_indices(), block.col_indices()
        expected = scales[first + self._torch.repeat_interleave(offsets.diff())] * scales[columns]
        return self._sparse(offsets, columns, 2 * (block.values() / (expected + 0.5)).log1p())

    def _at_counts(
        self, block: Any, first: int, left: Any, right: Any, sample: DeviceTiling
    ) -> Any:
        """Return the rates of a block's cells, times the weight that the sample leaves."""
        torch, offsets, columns = self._torch, block.crow_indices(), block.col_indices()
        lefts = left[first : first + block.shape[0]]
        logs = torch.sparse.sampled_addmm(block, lefts, right.T, beta=0).values()
        rows = first + torch.repeat_interleave(offsets.diff())
        values = logs.exp() * (1 - sample.weights_of(rows, columns).to(logs.dtype))
        return self._sparse(offsets, columns, values)

    def _blocks(self, dtype: Any) -> list[Callable[[], Any]]:
        """Return a loader for each block. Counts that take a quarter of the budget at most stay."""
        budget, send = self.device.budget, self.device.send

        def load(first: int, end: int) -> Any:
            rows = self._rows.unpacked(first, end)
            return self._sparse(send(rows.indptr), send(rows.indices), send(rows.data).to(dtype))

        spans = self._rows.spans(min(_MOST_CELLS_A_BLOCK, budget // (16 * _BYTES_A_CELL)))
        if len(self._rows.codes) * _BYTES_A_CELL > budget / 4:
            return [partial(load, *span) for span in spans]
        return [partial(lambda block: block, load(*span)) for span in spans]

    def _sparse(self, offsets: Any, columns: Any, values: Any) -> Any:
        shape = len(offsets) - 1, len(self.kernel.totals)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            return self._torch.sparse_csr_tensor(
                offsets, columns, values, shape, check_invariants=False
            )
