"""All the PyTorch code of a fit: a back end for the sums over pairs, and the sampled steps."""

from bnglove.gpu.backend import Device, TorchBackend
from bnglove.gpu.sweeps import DeviceRule

__all__ = ["Device", "DeviceRule", "TorchBackend"]
