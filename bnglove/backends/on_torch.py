"""The back end on a PyTorch device."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from bnglove._utils.arrays import Floats, Ints
from bnglove.backends.base import Backend
from bnglove.backends.rows import Factors, RowSums, Tiling
from bnglove.backends.torch_device import Device
from bnglove.backends.torch_tiling import DeviceTiling
from bnglove.counting.packed import PackedRows
from bnglove.model.pairs import PairKernel

_ARRAYS_LIKE_A_FACTOR = 6  # the two factors, the two sums, and one of them in float64
_BYTES_A_CELL = 16
_MOST_CELLS_A_BLOCK = 2**24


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
