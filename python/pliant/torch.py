"""Pliant's solves as functions of PyTorch's autograd. docs/research.md has examples.

Each takes tensors on the CPU or a GPU, with or without a first axis of frames, and returns one. Other
keywords go to the plan's own method. They have first derivatives, also under `torch.func.grad` and `vmap`.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import torch

from pliant._arap import Arap, Araps
from pliant._autograd import Operation, Tensors, array, on_host, tensor
from pliant._errors import InputError
from pliant._lattice import Lattice
from pliant._linear import Cholesky, LinearSystem
from pliant._rigidity import Transfer

__all__ = ["apply", "arap", "araps", "lattice", "solve", "transfer"]


class _Rigidity(Operation):
    def __init__(self, plan: Any, options: dict[str, Any], ranks: Sequence[int | None] = ()) -> None:
        super().__init__(plan, {key: array(value) for key, value in options.items()})
        self.ranks = () if options.keys() & {"start", "held", "out"} else ranks

    def for_samples(self) -> Self:
        other = copy.copy(self)
        other.options = {**self.options, "chain": False}
        return other

    def restarted(self, start: Any) -> dict[str, Any]:
        """A gradient starts from the frames that were solved, so it is theirs and needs no second solve."""
        return {key: value for key, value in self.options.items() if key not in ("chain", "verify")} | {
            "start": start
        }

    def painted(self, **weights: torch.Tensor | None) -> tuple[Any, Any]:
        """The plan with these weights, and the rigidity if each frame has its own."""
        rigidity = weights["rigidity"]
        by_frame = (
            weights.pop("rigidity")
            if rigidity is not None and rigidity.dim() == 2 and rigidity.shape[1] > 1
            else None
        )
        given = {name: on_host(value) for name, value in weights.items() if value is not None}
        plan = (
            self.made_from([*weights.values()], lambda: self.plan.repainted(**given)) if given else self.plan
        )
        return plan, on_host(by_frame)


class _Arap(_Rigidity):
    def forward(self, *inputs: Any) -> Sequence[Any]:
        plan, rigidity = self.painted(rigidity=inputs[1])
        return [plan.apply(array(inputs[0]), rigidity=rigidity, **self.options)]

    def backward(
        self, inputs: Sequence[Any], results: Tensors, cotangents: Tensors, wanted: Sequence[bool]
    ) -> Sequence[Any]:
        plan, rigidity = self.painted(rigidity=inputs[1])
        found = plan.gradients(
            array(inputs[0]),
            array(cotangents[0]),
            rigidity=rigidity,
            weights=wanted[1],
            **self.restarted(array(results[0])),
        )
        return found.handles, found.rigidity


class _Araps(_Rigidity):
    def forward(self, *inputs: Any) -> Sequence[Any]:
        frames: list[Any] = self.plan.apply([*map(array, inputs)], **self.options)
        return frames

    def backward(
        self, inputs: Sequence[Any], results: Tensors, cotangents: Tensors, wanted: Sequence[bool]
    ) -> Sequence[Any]:
        found: list[Any] = self.plan.gradient(
            [*map(array, inputs)], [*map(array, cotangents)], **self.restarted([*map(array, results)])
        )
        return found


class _Transfer(_Rigidity):
    def forward(self, *inputs: Any) -> Sequence[Any]:
        plan, rigidity = self.painted(rigidity=inputs[2], animation_weight=inputs[3])
        return [plan.apply(array(inputs[0]), on_host(inputs[1]), rigidity=rigidity, **self.options)]

    def backward(
        self, inputs: Sequence[Any], results: Tensors, cotangents: Tensors, wanted: Sequence[bool]
    ) -> Sequence[Any]:
        plan, rigidity = self.painted(rigidity=inputs[2], animation_weight=inputs[3])
        found = plan.gradients(
            array(inputs[0]),
            array(cotangents[0]),
            on_host(inputs[1]),
            rigidity=rigidity,
            weights=any(wanted[2:]),
            **self.restarted(array(results[0])),
        )
        return found.poses, found.handles, found.rigidity, found.animation_weight


class _Lattice(Operation):
    def forward(self, *inputs: Any) -> Sequence[Any]:
        return [self.plan.apply(array(inputs[0]), on_host(inputs[1]), **self.options)]

    def backward(
        self, inputs: Sequence[Any], results: Tensors, cotangents: Tensors, wanted: Sequence[bool]
    ) -> Sequence[Any]:
        others = {key: value for key, value in self.options.items() if key != "verify"}
        names = [name for name, needed in zip(("points", "deformed"), wanted, strict=True) if needed]
        found = self.plan.gradients(
            array(inputs[0]), array(cotangents[0]), on_host(inputs[1]), by=names, **others
        )
        return found.points, found.deformed


class _Linear(Operation):
    """Its b is n × k, or samples × n × k."""

    def system(self, values: torch.Tensor | None) -> Any:
        if values is None:
            return self.plan
        if values.dim() == 2:
            return self.made_from([values], lambda: self.plan.batch(array(values)))
        return self.made_from([values], lambda: copy.copy(self.plan).refactor(on_host(values)))

    def forward(self, *inputs: Any) -> Sequence[Any]:
        b, values = inputs
        return [_like(b, values, self.system(values).solve(_columns(b, values), **self.options))]

    def backward(
        self, inputs: Sequence[Any], results: Tensors, cotangents: Tensors, wanted: Sequence[bool]
    ) -> Sequence[Any]:
        b, values = inputs
        if not wanted[1]:
            return *self.forward(cotangents[0], values), None
        given, x, seeds = (_columns(each, values) for each in (b, results[0], cotangents[0]))
        found = self.system(values).gradients(given, seeds, solution=x, **self.options)
        return _like(b, values, found.b), found.values


def _shares_matrix(b: torch.Tensor, values: torch.Tensor | None) -> bool:
    return bool(b.dim() == 3 and (values is None or values.dim() == 1))


def _columns(b: Any, values: torch.Tensor | None) -> Any:
    """Samples that share a matrix are more columns for it."""
    return array(b.transpose(0, 1).flatten(1) if _shares_matrix(b, values) else b)


def _like(b: torch.Tensor, values: torch.Tensor | None, x: Any) -> Any:
    """Undoes `_columns`."""
    return tensor(x).reshape(b.transpose(0, 1).shape).transpose(0, 1) if _shares_matrix(b, values) else x


def _rigidity_rank(plan: Arap | Transfer) -> int | None:
    return 1 if plan.solver == "cholesky" and not getattr(plan, "is_face", False) else None


def arap(
    plan: Arap, positions: torch.Tensor, *, rigidity: torch.Tensor | None = None, **options: Any
) -> torch.Tensor:
    """`plan.apply(positions)`. A `rigidity` takes the place of the plan's, and may be frames × vertices."""
    return _Arap(plan, options, (2, _rigidity_rank(plan)))(positions, rigidity)[0]


def araps(plans: Araps, positions: Sequence[torch.Tensor], **options: Any) -> list[torch.Tensor]:
    """`plans.apply(positions)`."""
    return list(_Araps(plans, options)(*positions))


def transfer(
    plan: Transfer,
    poses: torch.Tensor,
    handles: torch.Tensor | None = None,
    *,
    rigidity: torch.Tensor | None = None,
    animation_weight: torch.Tensor | None = None,
    **options: Any,
) -> torch.Tensor:
    """`plan.apply(poses, handles)`. Either weight takes the place of the plan's, as in `arap`."""
    operation = _Transfer(plan, options, (2, 2, _rigidity_rank(plan), None))
    return operation(poses, handles, rigidity, animation_weight)[0]


def lattice(
    plan: Lattice, points: torch.Tensor, deformed: torch.Tensor | None = None, **options: Any
) -> torch.Tensor:
    """`plan.apply(points, deformed)`."""
    return _Lattice(plan, {key: on_host(value) for key, value in options.items()})(points, deformed)[0]


def solve(
    system: LinearSystem, b: torch.Tensor, values: torch.Tensor | None = None, **options: Any
) -> torch.Tensor:
    """`system.solve(b)`, with `values` in CSR order in place of its own.

    If they are matrices × entries, it is `system.batch(values).solve(b)`.
    """
    stacked = values is not None and values.ndim == 2
    if b.ndim - stacked not in (1, 2) or (stacked and not isinstance(system, Cholesky)):
        raise InputError(
            "b must be n or n × k; with matrices × entries of values, a Cholesky takes one such for each"
        )
    operation = _Linear(system, options)
    operation.ranks = () if stacked else (2, 1 if isinstance(system, Cholesky) else None)
    single = b.ndim - stacked == 1
    x = operation(b[..., None] if single else b, values)[0]
    return x[..., 0] if single else x


def apply(plan: Arap | Araps | Transfer | Lattice | LinearSystem, x: Any, *more: Any, **options: Any) -> Any:
    """Whichever of the functions above suits the plan."""
    kinds: dict[type, Callable[..., Any]] = {
        Arap: arap,
        Araps: araps,
        Transfer: transfer,
        Lattice: lattice,
        LinearSystem: solve,
    }
    for kind, function in kinds.items():
        if isinstance(plan, kind):
            return function(plan, x, *more, **options)
    raise TypeError(f"a {type(plan).__name__} has no gradient")
