"""The row engine on a PyTorch device."""

import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from bnglove.counting.matrices import cut_rows
from bnglove.model.row_kernels import log_ratios, symmetric_rows
from bnglove.model.rows import CountRows, Factors, Product, RowSums, Tiling
from bnglove.model.torch_device import Device
from bnglove.support.arrays import Csr, Floats
from bnglove.support.native import native

_ARRAYS_LIKE_A_FACTOR = 6  # the two factors, the two sums, and one of them in float64
_BYTES_A_CELL = 16
_MOST_CELLS_A_BLOCK = 2**24


class TorchRows:
    """Half of the budget is for the words and the counts, and half for the work on them."""

    def __init__(self, upper: Csr, dtype: str, threads: int, device: Device) -> None:
        self._upper, self._dtype, self._threads = upper, dtype, threads
        self._device, self._torch = device, device.torch

    @cached_property
    def _rows(self) -> CountRows:
        return symmetric_rows(self._upper, self._dtype, self._threads)

    @cached_property
    def _counts(self) -> list[Callable[[], Any]]:
        return self._blocks(self._rows)

    def sums(self, factors: Factors, tiling: Tiling) -> RowSums:
        """Return both sums."""
        self._device.check_room(4 * _ARRAYS_LIKE_A_FACTOR * factors.right.nbytes)
        with self._device.naming_shortage():
            return self._sums(factors, tiling)

    def _sums(self, factors: Factors, tiling: Tiling) -> RowSums:
        torch, send = self._torch, self._device.send
        left, right = send(factors.left), send(factors.right)
        sample = _Sample(self._device, tiling, len(right))

        rated = right.new_zeros((len(right) + 1, right.shape[1]), dtype=torch.float64)
        for rows, columns, weights in sample.batches(right.shape[1], right.element_size()):
            # rows: (tiles, n), columns and weights: (tiles, m). Padding is the row -1, or weight 0.
            partners = right[columns]
            rates = torch.bmm(left[rows], partners.transpose(1, 2)).exp_()
            rates.mul_(weights[:, None, :])
            is_no_pair = (rows[:, :, None] == columns[:, None, :]) | (weights[:, None, :] == 0)
            sums = torch.bmm(rates.masked_fill_(is_no_pair, 0), partners)
            rated[rows] += sums  # a mask would make the device wait, so padding has a spare row

        pulled, first = [], 0
        for load in self._counts:
            block = load()
            block = block.to(right.dtype)
            pulled.append(block @ right)
            if not sample.is_whole:
                rated[first : first + len(pulled[-1])] += self._at_counts(
                    block, first, left, right, sample
                )
            first += len(pulled[-1])
        return RowSums(rated[:-1].to(right.dtype).cpu().numpy(), torch.cat(pulled).cpu().numpy())

    def log_ratio_product(self, shares: Floats) -> Product:
        """Return multiplication by the matrix of `log_ratios`, in float32."""
        blocks = self._blocks(log_ratios(self._rows, shares))

        def product(block: Floats) -> Floats:
            dense = self._device.send(block)
            return self._torch.cat([load() @ dense for load in blocks]).cpu().numpy()

        return product

    def _at_counts(self, block: Any, first: int, left: Any, right: Any, sample: "_Sample") -> Any:
        """Return the sparse part of the rated sums of a block's rows."""
        torch, offsets, columns = self._torch, block.crow_indices(), block.col_indices()
        lefts = left[first : first + block.shape[0]]
        logs = torch.sparse.sampled_addmm(block, lefts, right.T, beta=0).values()
        rows = first + torch.repeat_interleave(offsets.diff())
        values = logs.exp() * (1 - sample.weights_of(rows, columns).to(logs.dtype))
        return self._sparse(offsets, columns, values) @ right

    def _blocks(self, rows: CountRows) -> list[Callable[[], Any]]:
        """Return a loader for each block. Counts stay on the device if they fit in their share."""
        budget = self._device.budget
        most = min(_MOST_CELLS_A_BLOCK, budget // (16 * _BYTES_A_CELL))

        def load(first: int, end: int) -> Any:
            cells = slice(rows.offsets[first], rows.offsets[end])
            offsets = (rows.offsets[first : end + 1] - cells.start).astype(np.int32)
            parts = offsets, rows.columns[cells], rows.values[cells]
            return self._sparse(*map(self._device.send, parts))

        spans = cut_rows(rows.offsets, 1 + len(rows.values) // most)
        if len(rows.values) * _BYTES_A_CELL > budget / 4:
            return [partial(load, *span) for span in spans]
        return [partial(lambda block: block, load(*span)) for span in spans]

    def _sparse(self, offsets: Any, columns: Any, values: Any) -> Any:
        shape = len(offsets) - 1, self._upper.shape[1]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            return self._torch.sparse_csr_tensor(
                offsets, columns, values, shape, check_invariants=False
            )


class _Sample:
    """A tiling on the device."""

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
