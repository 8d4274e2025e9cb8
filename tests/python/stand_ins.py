"""PyTorch's, CuPy's and JAX's arrays on the emulator, with the rules that their `__dlpack__` have.

Each class is a library for device_checks.py. Its arrays are on the second device while the first is current.
"""

import copy
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
from pliant import _core

DEVICE = 1


@contextmanager
def set_device(device):
    """As `cudaSetDevice` there and back, which makes a context on both."""
    previous = _core.current_device()
    _core.set_device(device)
    try:
        yield
    finally:
        _core.set_device(previous)


class Array:
    """Knows DLPack before version 1, as CuPy 13 does."""

    #: The array of which this is every other frame.
    base = None

    def __init__(self, values):
        self.memory = _core.ForeignArray(np.ascontiguousarray(values, np.float32), list(values.shape), DEVICE)
        self.shape = values.shape

    def __dlpack_device__(self):
        return self.memory.__dlpack_device__()

    def __dlpack__(self, *, stream=None):
        capsule = self.memory.__dlpack__(stream)
        return capsule if self.base is None else self.memory.strided()

    def values(self):
        return self.memory.read().reshape(self.shape) if self.base is None else self.base.values()[::2]

    def __getitem__(self, frames):
        assert frames == slice(None, None, 2)
        view = copy.copy(self)
        view.base, view.shape = self, ((self.shape[0] + 1) // 2, *self.shape[1:])
        return view

    def __setitem__(self, everything, other):
        assert everything is ... and _core.current_device() == DEVICE
        values = self.base.values().copy()
        values[::2] = other.values()
        self.memory = self.base.memory = Array(values).memory


class Library:
    allocates = True
    device = DEVICE

    def put(self, values):
        return self.array(values)

    def get(self, array, shape):
        assert isinstance(array, self.array)
        return array.values()


class Tensor(Array):
    #: PyTorch notes a device that has no context yet, and calls it current whatever CUDA says.
    noted_device = 0
    device = SimpleNamespace(type="cuda", index=DEVICE)
    requires_grad = False
    layout = "strided"

    def requires_grad_(self):
        self.requires_grad = True
        return self

    def detach(self):
        view = copy.copy(self)
        view.requires_grad = False
        return view

    def contiguous(self):
        return self if self.base is None else Tensor(self.values())

    def new_empty(self, shape):
        return Tensor(np.full(shape, np.nan))

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        if self.requires_grad:
            raise BufferError("Can't export tensors that require gradient, use tensor.detach()")
        if Tensor.noted_device != DEVICE:
            raise BufferError("Can't export tensors on a different CUDA device index.")
        return super().__dlpack__(stream=stream)


class Torch(Library):
    array = Tensor

    def __init__(self):
        sys.modules["torch"] = SimpleNamespace(
            Tensor=Tensor, strided="strided", cuda=SimpleNamespace(device=self.guard)
        )

    @staticmethod
    @contextmanager
    def guard(device):
        previous, Tensor.noted_device = Tensor.noted_device, device.index
        _core.set_device(device.index)
        try:
            yield
        finally:
            Tensor.noted_device = previous


class CupyArray(Array):
    dtype = np.float32

    @property
    def device(self):
        return set_device(DEVICE)

    @property
    def flags(self):
        return SimpleNamespace(c_contiguous=self.base is None)

    def copy(self, order):
        assert order == "C" and _core.current_device() == DEVICE, "CuPy copies to the current device"
        return CupyArray(self.values())


class Cupy(Library):
    array = CupyArray

    def __init__(self):
        sys.modules["cupy"] = SimpleNamespace(ndarray=CupyArray, empty=self.empty)

    @staticmethod
    def empty(shape, dtype):
        assert _core.current_device() == DEVICE, "CuPy allocates on the current device"
        return CupyArray(np.full(shape, np.nan, dtype))


class JaxArray(Array):
    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        """Nothing in the capsule says that the array is immutable."""
        return super().__dlpack__(stream=stream)


class ReadOnlyArray(Array):
    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        self.memory.__dlpack__(stream)
        return self.memory.read_only().__dlpack__(max_version=max_version)


class SparseArray(Array):
    def __dlpack__(self, **_):
        raise BufferError("Can't export tensors with layout other than torch.strided")


def install_jax():
    sys.modules["jax"] = SimpleNamespace(Array=JaxArray)
