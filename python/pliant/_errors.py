"""Errors and notes. Each error is also the built-in exception that fits it."""

from typing import Self


class Note(str):
    """One sentence about something that stops nothing."""

    #: True if something was lost, or the result is in doubt. Any other note merely describes what was done.
    is_warning: bool

    def __new__(cls, text: str, is_warning: bool = True) -> Self:
        note = super().__new__(cls, text)
        note.is_warning = is_warning
        return note


class Error(Exception):
    """The base of all that Pliant raises."""

    #: For the library's errors: the message as the command would give it, with flags in place of keywords.
    with_flags: str | None = None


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


class VerificationError(Error, ArithmeticError):
    """A frame lies further from the reference backend's than the documented agreement."""


class PliantWarning(UserWarning):
    """A result that is doubtful, such as a frame that did not converge."""
