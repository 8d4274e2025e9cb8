"""Each error is also the built-in exception that fits it."""


class Error(Exception):
    """The base of all that Pliant raises."""


class InputError(Error, ValueError):
    """A file, array, option or output path cannot be used."""


class OutputError(Error, OSError):
    """Writing failed part-way. An earlier file of that name is still whole."""


class BackendUnavailable(Error, RuntimeError):
    """CUDA was asked for, and this machine or build has none."""


class DeviceError(Error, RuntimeError):
    """A CUDA call failed."""


class OutOfDeviceMemory(DeviceError, MemoryError):
    """Try a lower `memory`."""


class DeviceLost(DeviceError):
    """A kernel or the hardware failed in a way that ends this process's use of CUDA."""


class SolveError(Error, ArithmeticError):
    """A system is singular, or a result is not finite."""
