"""A function with a hand-written gradient, made differentiable for PyTorch and for JAX."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove._utils.extras import require

# From arrays to the value, and its gradient in each of them.
WithGradients: TypeAlias = Callable[..., tuple[float, Sequence[Floats]]]


def for_torch(function: WithGradients) -> Callable[..., Any]:
    """Return a function of tensors. They may be on any device, and are copied to the CPU."""
    torch = require("torch", "gpu")

    def forward(context: Any, *tensors: Any) -> Any:
        arrays = [tensor.detach().cpu().double().numpy() for tensor in tensors]
        value, gradients = _tolerantly(function, arrays)
        context.gradients = [t.new_tensor(g) for t, g in zip(tensors, gradients, strict=True)]
        return tensors[0].new_tensor(value)

    def backward(context: Any, upstream: Any) -> tuple[Any, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError("bnglove gives first derivatives only, so drop create_graph")
        return tuple(upstream.to(gradient) * gradient for gradient in context.gradients)

    steps = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    wrapped: Any = type("Bnglove", (torch.autograd.Function,), steps)

    def as_floats(array: Any) -> Any:
        tensor = torch.as_tensor(array)
        return tensor if tensor.is_floating_point() else tensor.double()

    return lambda *arrays: wrapped.apply(*map(as_floats, arrays))


def for_jax(function: WithGradients) -> Callable[..., Any]:
    """Return a function of JAX's arrays, which works under `jit`, `grad` and `vmap`."""
    jax = require("jax", "jax")

    def on_host(*arrays: Any) -> list[Floats]:
        value, gradients = _tolerantly(function, [np.asarray(a, np.float64) for a in arrays])
        return [np.asarray(part, arrays[0].dtype) for part in (value, *gradients)]

    def evaluate(*arrays: Any) -> Any:
        shapes = [(), *(array.shape for array in arrays)]
        results = [jax.ShapeDtypeStruct(shape, arrays[0].dtype) for shape in shapes]
        return jax.pure_callback(on_host, results, *arrays, vmap_method="sequential")

    def with_tangent(arrays: Any, tangents: Any) -> tuple[Any, Any]:
        value, *gradients = evaluate(*arrays)
        return value, sum(map(jax.numpy.vdot, gradients, tangents))

    wrapped = jax.custom_jvp(lambda *arrays: evaluate(*arrays)[0])
    wrapped.defjvp(with_tangent)

    def call(*arrays: Any) -> Any:
        given = list(map(jax.numpy.asarray, arrays))
        dtype = jax.numpy.result_type(float, *given)
        return wrapped(*(array.astype(dtype) for array in given))

    return call


def _tolerantly(function: WithGradients, arrays: list[Floats]) -> tuple[float, Sequence[Floats]]:
    """Answer a sampler that has diverged with minus infinity, and not with an error."""
    if all(np.isfinite(array).all() for array in arrays):
        return function(*arrays)
    return -math.inf, [np.full_like(array, np.nan) for array in arrays]
