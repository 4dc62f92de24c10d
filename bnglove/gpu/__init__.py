"""All the PyTorch code of a fit: a back end for the sums over pairs, and the sampled steps."""

from typing import Any

from bnglove.gpu.backend import Device, TorchBackend
from bnglove.vi.rule import StepRule

__all__ = ["Device", "TorchBackend", "device_rule"]


def device_rule() -> type[StepRule[Any]]:
    """Return the rule that takes the sampled steps on the device of a `TorchBackend`."""
    from bnglove.gpu.sweeps import DeviceRule  # this loads numba

    return DeviceRule
