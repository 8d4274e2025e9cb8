"""Where a job runs."""

import enum
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, Literal, TypedDict, TypeVar

from pliant import _core
from pliant._errors import InputError

Choice = TypeVar("Choice", bound=enum.Enum)
Workspace = TypeVar("Workspace")


class Execution(TypedDict, total=False):
    """The keywords of every call that computes. Threads and memory never change a result."""

    backend: Literal["auto", "cuda", "cpu", "reference"]
    threads: int
    #: Bytes for frames in flight and their scratch.
    memory: int
    device: int
    triangular_solve: Literal["batched", "cusparse"]


@dataclass(frozen=True)
class Device:
    backend: str
    ordinal: int
    available: bool
    #: The hardware, or why it is not available.
    description: str


def devices() -> list[Device]:
    """The reference, the CPU, and each CUDA device (or one entry that says why there is none)."""
    return [Device(d.backend.name, d.ordinal, d.available, d.description) for d in _core.devices()]


def choice(kind: type[Choice], value: str, name: str) -> Choice:
    try:
        return kind[str(value).lower().replace("-", "_")]
    except KeyError:
        known = ", ".join(member.name.replace("_", "-") for member in kind)
        raise InputError(f"{name} is {value!r}; the choices are {known}") from None


def whole(value: int, name: str, most: int = 2**31 - 1) -> int:
    if not 0 <= operator.index(value) <= most:
        raise InputError(f"{name} is {value}; it must be from 0 to {most}")
    return operator.index(value)


def settled(options: Execution, device: int | None = None) -> Execution:
    """The options, checked. `device` is the GPU that the call's arrays are on, which then decides."""
    if unknown := options.keys() - Execution.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    if device is None:
        return options
    if options.get("backend", "auto") not in ("auto", "cuda") or options.get("device", device) != device:
        raise InputError(f"the arrays are on CUDA device {device}, so the job has to run there")
    return {**options, "backend": "cuda", "device": device}


def to_core(options: Execution) -> _core.Execution:
    settled(options)
    return _core.Execution(
        choice(_core.Backend, options.get("backend", "auto"), "backend"),
        whole(options.get("threads", 0), "threads"),
        whole(options.get("memory", 0), "memory", 2**62),
        whole(options.get("device", 0), "device"),
        choice(_core.TriangularSolve, options.get("triangular_solve", "batched"), "triangular_solve"),
    )


class Workspaces(Generic[Workspace]):
    """Keeps a plan's last workspace for its next call. Threads that call at once get one each."""

    def __init__(self, make: Callable[[_core.Execution], Workspace]) -> None:
        self._make = make
        self._idle: list[tuple[Execution, Workspace]] = []

    @contextmanager
    def lend(self, options: Execution) -> Iterator[Workspace]:
        workspace = self._take(options) or self._make(to_core(options))
        yield workspace
        self._idle[:] = [(options, workspace)]

    def _take(self, options: Execution) -> Workspace | None:
        try:
            kept, workspace = self._idle.pop()
        except IndexError:
            return None
        return workspace if kept == options else None
