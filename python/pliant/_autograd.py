"""Makes an operation of Pliant's a function of PyTorch's autograd, and of torch.func."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch

Tensors = Sequence[torch.Tensor | None]


def array(value: Any) -> Any:
    """The same memory: as NumPy's on the CPU, and as it is on a GPU."""
    if not isinstance(value, torch.Tensor):
        return value
    plain = value.detach().contiguous()
    return plain if plain.is_cuda else np.from_dlpack(plain)


def on_host(value: Any) -> Any:
    """For the small arrays that a plan reads on the host."""
    return array(value.cpu() if isinstance(value, torch.Tensor) else value)


def tensor(values: Any) -> torch.Tensor:
    if isinstance(values, torch.Tensor):
        return values
    return torch.from_dlpack(np.array(values, copy=None, ndmin=1)).reshape(np.shape(values))


class Operation:
    """One call. Its methods get plain tensors, and may return arrays."""

    #: The dimensions of each input in one sample, if the operation can take a first axis of samples there.
    #: `vmap` then makes one call of them all. The first input has that axis whenever another does.
    ranks: Sequence[int | None] = ()

    def __init__(self, plan: Any, options: dict[str, Any]) -> None:
        self.plan, self.options = plan, options
        self._last: tuple[Any, Tensors, Any] = None, (), None

    def forward(self, *inputs: Any) -> Sequence[Any]:
        raise NotImplementedError

    def backward(
        self, inputs: Sequence[Any], results: Tensors, cotangents: Tensors, wanted: Sequence[bool]
    ) -> Sequence[Any]:
        """A gradient for each input that is wanted, and anything for the others."""
        raise NotImplementedError

    def for_samples(self) -> Self:
        """The same, for frames that have nothing to do with one another."""
        return copy.copy(self)

    def made_from(self, weights: Tensors, make: Callable[[], Any]) -> Any:
        """Keeps what `forward` has made from some tensors for `backward`."""
        key = [None if each is None else (each.data_ptr(), each.shape, each.stride()) for each in weights]
        if key != self._last[0]:
            self._last = key, weights, make()
        return self._last[2]

    def __call__(self, *inputs: Any) -> tuple[torch.Tensor, ...]:
        given = (
            each if each is None or isinstance(each, torch.Tensor) else tensor(np.array(each, np.float64))
            for each in inputs
        )
        results: tuple[torch.Tensor, ...] = _Solve.apply(self, *given)
        return results


def _mapped(
    call: Callable[..., Any],
    operation: Operation,
    size: int,
    given: Sequence[tuple[Any, int | None]],
    own: Sequence[bool],
) -> tuple[tuple[torch.Tensor, ...], tuple[int, ...]]:
    """Calls on `size` samples. `given` has each argument and its axis; `own` says which need one."""
    moved = [value if axis is None else value.movedim(axis, 0) for value, axis in given]
    mapped = [axis is not None for _value, axis in given]

    def can_fold(i: int, rank: int | None) -> bool:
        if moved[i] is None:
            return True
        return not (mapped[i] or own[i]) if rank is None else moved[i].dim() - mapped[i] == rank

    if operation.ranks and all(can_fold(*each) for each in enumerate(operation.ranks)):
        spread = zip(moved, mapped, own, strict=True)
        results = call(
            operation.for_samples(),
            *(v.expand(size, *v.shape) if needed and not has else v for v, has, needed in spread),
        )
    else:
        samples = (
            call(operation, *(v[s] if has else v for v, has in zip(moved, mapped, strict=True)))
            for s in range(size)
        )
        results = tuple(map(torch.stack, zip(*samples, strict=True)))
    return results, (0,) * len(results)


class _Function(torch.autograd.Function):  # type: ignore[misc]
    def __init_subclass__(cls) -> None:
        """PyTorch 1.13, which is Debian 12's, has no `setup_context`."""
        if hasattr(torch.autograd.Function, "setup_context"):
            return
        compute = cls.forward

        def forward(context: Any, *inputs: Any) -> Any:
            results = compute(*inputs)
            cls.setup_context(context, inputs, results)
            return results

        cls.forward = staticmethod(forward)


class _Solve(_Function):
    @staticmethod
    def forward(operation: Operation, *inputs: Any) -> tuple[torch.Tensor, ...]:
        return tuple(map(tensor, operation.forward(*inputs)))

    @staticmethod
    def setup_context(context: Any, inputs: Sequence[Any], results: Tensors) -> None:
        context.operation = inputs[0]
        context.save_for_backward(*inputs[1:], *results)

    @staticmethod
    def backward(context: Any, *cotangents: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        wanted = context.needs_input_grad[1:]
        found = iter(_Pull.apply(context.operation, _Wanted(wanted), *context.saved_tensors, *cotangents))
        return None, *(next(found) if needed else None for needed in wanted)

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], operation: Operation, *inputs: Any) -> Any:
        given = list(zip(inputs, axes[1:], strict=True))
        return _mapped(_Solve.apply, operation, info.batch_size, given, [i == 0 for i in range(len(inputs))])


class _Wanted:
    """A flag for each input, in a form that torch.func does not take apart."""

    def __init__(self, flags: Sequence[bool]) -> None:
        self.flags = flags


class _Pull(_Function):
    """The backward pass is a function too, since torch.func gives plain tensors to nothing else."""

    @staticmethod
    def forward(operation: Operation, wanted: _Wanted, *all_tensors: Any) -> tuple[torch.Tensor, ...]:
        inputs, rest = all_tensors[: len(wanted.flags)], all_tensors[len(wanted.flags) :]
        found = operation.backward(inputs, rest[: len(rest) // 2], rest[len(rest) // 2 :], wanted.flags)
        each = zip(found, inputs, wanted.flags, strict=True)
        return tuple(
            tensor(gradient).reshape(like.shape).to(like) for gradient, like, needed in each if needed
        )

    @staticmethod
    def setup_context(context: Any, inputs: Sequence[Any], results: Tensors) -> None:
        pass

    @staticmethod
    def backward(_context: Any, *_cotangents: torch.Tensor) -> None:
        raise RuntimeError("Pliant's functions cannot be differentiated twice")

    @staticmethod
    def vmap(
        info: Any, axes: Sequence[int | None], operation: Operation, wanted: _Wanted, *all_tensors: Any
    ) -> Any:
        own = [True, *wanted.flags[1:], *[True] * (len(all_tensors) - len(wanted.flags))]
        given = list(zip(all_tensors, axes[2:], strict=True))
        return _mapped(
            lambda used, *rest: _Pull.apply(used, wanted, *rest), operation, info.batch_size, given, own
        )
