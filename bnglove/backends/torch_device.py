"""A PyTorch device that is known to work, and how much of its memory to use."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bnglove._utils.arrays import Numbers
from bnglove._utils.checks import TooLargeError, check_bytes
from bnglove._utils.extras import require
from bnglove._utils.messages import brief, keyword, option

_FRACTION_OF_FREE_MEMORY = 0.6  # the rest is for PyTorch's cache and other programs
_CPU_BUDGET = 10**9


class Device:
    """`budget` is in bytes."""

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
            self.budget = int(_FRACTION_OF_FREE_MEMORY * torch.cuda.mem_get_info(self._device)[0])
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
