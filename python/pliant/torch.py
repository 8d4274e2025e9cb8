"""Pliant's solves as functions of PyTorch's autograd. docs/research.md has examples.

Each takes tensors on the CPU or a GPU, with or without a first axis of frames, and returns one. Other
keywords go to the plan's own method. There are first derivatives only.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from pliant._lattice import Lattice
from pliant._linear import LinearSystem
from pliant._rigidity import Arap, Transfer

__all__ = ["apply", "arap", "lattice", "solve", "transfer"]

#: From the arrays of the inputs, the result and its cotangent, and from which gradients are wanted, to those.
_Backward = Callable[[Sequence[Any], Any, Any, Sequence[bool]], Sequence[Any]]


def _array(value: Any) -> Any:
    """The same memory: as NumPy's on the CPU, and as it is on a GPU."""
    if not isinstance(value, torch.Tensor):
        return value
    plain = value.detach().contiguous()
    return plain if plain.is_cuda else np.from_dlpack(plain)


def _on_host(value: Any) -> Any:
    """For the small arrays that a plan reads on the host."""
    return _array(value.cpu() if isinstance(value, torch.Tensor) else value)


def _tensor(array: Any) -> torch.Tensor:
    return (
        array if isinstance(array, torch.Tensor) else torch.from_dlpack(np.array(array, copy=None, ndmin=1))
    )


class _Solve(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, forward: Callable[..., Any], backward: _Backward, *inputs: Any) -> torch.Tensor:
        result = _tensor(forward(*map(_array, inputs)))
        context.pull = backward
        context.others = [None if isinstance(value, torch.Tensor) else value for value in inputs]
        context.save_for_backward(
            result, *(value if isinstance(value, torch.Tensor) else None for value in inputs)
        )
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(context: Any, cotangent: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        result, *tensors = context.saved_tensors
        inputs = [
            other if tensor is None else _array(tensor)
            for tensor, other in zip(tensors, context.others, strict=True)
        ]
        wanted = context.needs_input_grad[2:]
        gradients = context.pull(inputs, _array(result), _array(cotangent), wanted)
        pulled = (
            _tensor(gradient).reshape(tensor.shape).to(tensor) if needed else None
            for tensor, gradient, needed in zip(tensors, gradients, wanted, strict=True)
        )
        return None, None, *pulled


def _restarted(options: dict[str, Any], result: Any) -> dict[str, Any]:
    """A gradient starts from the frames that were solved, so it is theirs and needs no second solve."""
    return {key: value for key, value in options.items() if key not in ("chain", "verify")} | {
        "start": result
    }


def _plain(options: dict[str, Any]) -> dict[str, Any]:
    return {key: _array(value) for key, value in options.items()}


def arap(
    plan: Arap, positions: torch.Tensor, *, rigidity: torch.Tensor | None = None, **options: Any
) -> torch.Tensor:
    """`plan.apply(positions)`. With a `rigidity`, the plan is made again with that."""
    used = plan if rigidity is None else plan.repainted(rigidity=_on_host(rigidity))
    options = _plain(options)

    def backward(inputs: Sequence[Any], result: Any, cotangent: Any, wanted: Sequence[bool]) -> Sequence[Any]:
        found = used.gradients(inputs[0], cotangent, weights=wanted[1], **_restarted(options, result))
        return found.handles, found.rigidity

    return _Solve.apply(lambda x, _rigidity: used.apply(x, **options), backward, positions, rigidity)


def transfer(
    plan: Transfer,
    poses: torch.Tensor,
    handles: torch.Tensor | None = None,
    *,
    rigidity: torch.Tensor | None = None,
    animation_weight: torch.Tensor | None = None,
    **options: Any,
) -> torch.Tensor:
    """`plan.apply(poses, handles)`. With either weight, the plan is made again with that."""
    given = {"rigidity": rigidity, "animation_weight": animation_weight}
    weights = {name: _on_host(value) for name, value in given.items() if value is not None}
    used = plan.repainted(**weights) if weights else plan
    options = _plain(options)

    def backward(inputs: Sequence[Any], result: Any, cotangent: Any, wanted: Sequence[bool]) -> Sequence[Any]:
        restarted = _restarted(options, result)
        found = used.gradients(
            inputs[0], cotangent, _on_host(inputs[1]), weights=any(wanted[2:]), **restarted
        )
        return found.poses, found.handles, found.rigidity, found.animation_weight

    def forward(x: Any, goals: Any, *_weights: Any) -> Any:
        return used.apply(x, _on_host(goals), **options)

    return _Solve.apply(forward, backward, poses, handles, rigidity, animation_weight)


def lattice(
    plan: Lattice, points: torch.Tensor, deformed: torch.Tensor | None = None, **options: Any
) -> torch.Tensor:
    """`plan.apply(points, deformed)`."""
    options = {key: _on_host(value) for key, value in options.items()}

    def backward(
        inputs: Sequence[Any], _result: Any, cotangent: Any, wanted: Sequence[bool]
    ) -> Sequence[Any]:
        others = {key: value for key, value in options.items() if key != "verify"}
        names = [name for name, needed in zip(("points", "deformed"), wanted, strict=True) if needed]
        found = plan.gradients(inputs[0], cotangent, _on_host(inputs[1]), by=names, **others)
        return found.points, found.deformed

    return _Solve.apply(
        lambda x, finals: plan.apply(x, _on_host(finals), **options), backward, points, deformed
    )


def solve(
    system: LinearSystem, b: torch.Tensor, values: torch.Tensor | None = None, **options: Any
) -> torch.Tensor:
    """`system.solve(b)`. With `values`, in CSR order, a copy of the system is refactored with those."""
    used = copy.copy(system) if values is None else copy.copy(system).refactor(_on_host(values))

    def backward(inputs: Sequence[Any], result: Any, cotangent: Any, wanted: Sequence[bool]) -> Sequence[Any]:
        if not wanted[1]:
            return used.gradient(inputs[0], cotangent, **options), None
        found = used.gradients(inputs[0], cotangent, solution=result, **options)
        return found.b, found.values

    return _Solve.apply(lambda x, _values: used.solve(x, **options), backward, b, values)


def apply(
    plan: Arap | Transfer | Lattice | LinearSystem, x: torch.Tensor, *more: Any, **options: Any
) -> torch.Tensor:
    """Whichever of the functions above suits the plan."""
    kinds: dict[type, Callable[..., torch.Tensor]] = {
        Arap: arap,
        Transfer: transfer,
        Lattice: lattice,
        LinearSystem: solve,
    }
    for kind, function in kinds.items():
        if isinstance(plan, kind):
            return function(plan, x, *more, **options)
    raise TypeError(f"a {type(plan).__name__} has no gradient")
