"""Users' arrays as the library's: on the host through NumPy, and on a GPU through DLPack."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pliant import _core
from pliant._errors import InputError

Floats = NDArray[np.floating[Any]]
Doubles = NDArray[np.float64]
Shape = tuple[int, ...]

_CUDA = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged
_LEGACY_STREAM = 1


class CudaArray(Protocol):
    """Float32 or float64 on a CUDA device: PyTorch's, CuPy's, or another library's contiguous array."""

    def __dlpack__(self, *, stream: Any = ...) -> Any: ...
    def __dlpack_device__(self) -> tuple[Any, int]: ...


#: Frames × points × 3, or points × 3.
Array = ArrayLike | CudaArray


def device_of(*arrays: object) -> int | None:
    """The CUDA device of those arrays that are on one."""
    places = (getattr(array, "__dlpack_device__", lambda: (1, 0))() for array in arrays)
    found = {int(ordinal) for kind, ordinal in places if kind in _CUDA}
    if len(found) > 1:
        raise InputError(f"the arrays are on different CUDA devices: {sorted(found)}")
    return found.pop() if found else None


def _is_a(array: object, library: str, kind: str) -> bool:
    """Imports nothing: a library that has made an array is loaded."""
    return isinstance(array, getattr(sys.modules.get(library), kind, ()))


def _detached(array: Any) -> Any:
    """PyTorch hands out no tensor that is part of a graph. This shares its memory."""
    return array.detach() if _is_a(array, "torch", "Tensor") and array.requires_grad else array


def _at_home(array: Any, call: Callable[[], Any]) -> Any:
    """Calls with the array's device current, or PyTorch would refuse and CuPy use another device's stream."""
    guard: AbstractContextManager[Any] = nullcontext()
    if _is_a(array, "torch", "Tensor"):
        guard = sys.modules["torch"].cuda.device(array.device)
    elif _is_a(array, "cupy", "ndarray"):
        guard = array.device

    def guarded() -> Any:
        with guard:
            return call()

    # A library's guard may make a context on the device that it goes back to, so it lies within Pliant's.
    return _core.with_device(array.__dlpack_device__()[1], guarded)


def _packed(array: Any) -> Any:
    """The array itself, or its library's contiguous copy on the same GPU."""
    if _is_a(array, "torch", "Tensor") and array.layout == sys.modules["torch"].strided:
        return _at_home(array, array.contiguous)
    if _is_a(array, "cupy", "ndarray") and not array.flags.c_contiguous:
        return _at_home(array, lambda: array.copy(order="C"))
    return array


def _capsule(array: Any) -> Any:
    try:
        # Only from version 1 can a capsule say that it is read-only.
        return array.__dlpack__(stream=_LEGACY_STREAM, max_version=(1, 0), copy=False)
    except TypeError:
        return array.__dlpack__(stream=_LEGACY_STREAM)


def _device_view(array: Any, name: str, *, writable: bool = False) -> _core.DeviceArray:
    """A view that Pliant's work will wait for. That work has ended when a call returns."""
    try:
        return _core.DeviceArray(_at_home(array, lambda: _capsule(array)), writable)
    except (InputError, BufferError) as error:
        raise InputError(f"{name}: {error}") from None


def _device_output(out: Any, shape: Shape, like: Any) -> Any:
    """`out`, or a new array from the library and the device of `like`."""
    if out is None and hasattr(like, "new_empty"):
        out = like.new_empty(shape)
    elif out is None and _is_a(like, "cupy", "ndarray"):
        out = _at_home(like, lambda: sys.modules["cupy"].empty(shape, like.dtype))
    elif out is None:
        raise InputError(f"give out=, an array of shape {shape} on the same GPU")
    if _is_a(out, "jax", "Array"):
        raise InputError("out is a JAX array, which is immutable; give one of PyTorch's or CuPy's")
    if getattr(out, "requires_grad", False):
        raise InputError("out requires a gradient, which writing to it would falsify; give out.detach()")
    return out


def numbers(array: Any, name: str) -> Floats:
    """Float32 stays as it is; anything else becomes float64."""
    if device_of(array) is not None:
        raise InputError(f"{name} must be on the host")
    try:
        values = np.asarray(_detached(array))
        return (
            values
            if values.dtype == np.float32
            else values.astype(np.float64, casting="same_kind", copy=False)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def doubles(array: Any, name: str = "the array") -> Doubles:
    return np.require(numbers(array, name), np.float64, ["C", "A"])


def check_shape(shape: Shape, name: str, count: int | None = None, *, frames: bool = True) -> None:
    """Points × 3, or (with `frames`) also frames × points × 3."""
    if len(shape) in ((2, 3) if frames else (2,)) and shape[-1] == 3 and count in (None, shape[-2]):
        return
    wanted = f"{'points' if count is None else count} × 3"
    raise InputError(
        f"{name} has shape {shape}; it must be {wanted}" + (f", or frames × {wanted}" if frames else "")
    )


def points(array: Any, name: str, count: int | None = None) -> Doubles:
    values = doubles(array, name)
    check_shape(values.shape, name, count, frames=False)
    return values


def frames(array: Any, name: str, count: int | None = None) -> Floats:
    values = numbers(array, name)
    check_shape(values.shape, name, count)
    return values


def stacked(array: NDArray[Any]) -> NDArray[Any]:
    """Points alone, as one frame."""
    return array if array.ndim == 3 else array[None]


def indices(array: Any, name: str, width: int | None = None) -> NDArray[np.uint32]:
    values = np.asarray(array)
    if values.size and (values.dtype.kind not in "iu" or values.min() < 0 or values.max() >= 2**32):
        raise InputError(f"{name} must be whole numbers from 0 up")
    if values.size and values.shape[1:] != (() if width is None else (width,)):
        raise InputError(
            f"{name} has shape {values.shape}; it must be " + (f"n × {width}" if width else "a list")
        )
    return np.ascontiguousarray(values, np.uint32)


def _check_output_shape(found: Shape, wanted: Shape) -> None:
    if found != wanted:
        raise InputError(f"out has shape {found}; it must be {wanted}")


def host_output(out: Any, shape: Shape, dtype: DTypeLike, *inputs: Floats) -> Floats:
    if out is None:
        out = np.empty(shape, dtype)
    if (
        not isinstance(out, np.ndarray)
        or out.dtype not in (np.float32, np.float64)
        or not out.flags.writeable
    ):
        raise InputError("the result must be a NumPy array of float32 or float64 that can be written")
    _check_output_shape(out.shape, shape)
    if any(np.may_share_memory(out, array) for array in inputs):
        raise InputError("out must not overlap an input")
    return out


def native(array: Floats) -> Floats:
    """The array itself, if the library can work on it where it lies; else a copy that it can."""
    return np.require(array, requirements=["C", "A"])


class Input:
    """A caller's points or frames, on the host or a GPU, as the library views them."""

    def __init__(self, array: Any, name: str, count: int | None = None, *, points: bool = True) -> None:
        """Without `points`, it may have any shape."""
        self.on_device = device_of(array) is not None
        self.array: Any = array if self.on_device else numbers(array, name)
        self.view: Any = (
            _device_view(_packed(_detached(array)), name) if self.on_device else native(self.array)
        )
        self.shape: Shape = tuple(self.view.shape)
        if points:
            check_shape(self.shape, name, count)
        self.frames = self.shape[0] if len(self.shape) == 3 else 1


def cotangent(array: Any, shape: Shape) -> Input:
    """For a result of this shape."""
    given = Input(array, "cotangent", points=False)
    if given.shape != shape:
        raise InputError(f"cotangent has shape {given.shape}; it must have the result's, {shape}")
    return given


class Output:
    """Room for a result: the caller's `out`, or else a new array of the kind of `like`, or of `dtype`."""

    def __init__(
        self, out: Any, shape: Shape, like: Input | None = None, dtype: DTypeLike = np.float64
    ) -> None:
        self.view: Any
        if device_of(out) is not None or (out is None and like and like.on_device):
            self._array = _device_output(out, shape, like and like.array)
            self._room = _packed(self._array)
            self.view = _device_view(self._room, "out", writable=True)
            _check_output_shape(tuple(self.view.shape), shape)
            return
        inputs = [like.array] if like and not like.on_device else []
        self._array = host_output(out, shape, inputs[0].dtype if inputs else dtype, *inputs)
        self.view = self._room = native(self._array)

    def filled(self) -> Any:
        """The array, once the library has filled `view`."""
        if self._room is self._array:
            return self._array
        copy_back = partial(self._array.__setitem__, ..., self._room)
        copy_back() if isinstance(self._room, np.ndarray) else _at_home(self._array, copy_back)
        return self._array
