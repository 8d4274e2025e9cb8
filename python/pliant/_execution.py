"""Where a job runs, and how it is checked."""

import enum
import operator
import sys
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Generic, Literal, TypedDict, TypeVar

from pliant import _core
from pliant._errors import DeviceError, InputError, Note, PliantWarning

Result = TypeVar("Result")
Choice = TypeVar("Choice", bound=enum.Enum)
Workspace = TypeVar("Workspace")


class Execution(TypedDict, total=False):
    """The keywords of every call that computes. On a named backend, the others change no result."""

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


def warn(notes: Iterable[str]) -> None:
    """Raises those that are warnings, on the line that called the package. Plain text is one."""
    for note in notes:
        if isinstance(note, Note) and not note.is_warning:
            continue
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(note, PliantWarning, stacklevel=level)


@dataclass
class Verification:
    """Frames that are computed again on the reference backend.

    `verify=3` checks three, and raises `VerificationError` if they differ by more than the documented
    agreement. Pass one of these in its place to learn what was found.
    """

    count: int = _core.default_verified_frames
    frames: list[int] = field(default_factory=list)
    #: The furthest that a vertex lay from the reference's, as a share of the diagonal.
    error: float = 0


#: A number of frames, True for the usual number, or a `Verification` to be filled in.
Verify = int | Verification


def verification_of(verify: Verify) -> Verification | None:
    if isinstance(verify, Verification):
        return verify
    return Verification() if verify is True else Verification(verify) if verify else None


def verified(verify: Verify, frames: int, work: Callable[[_core.Verifier | None], Result]) -> Result:
    """Gives `work` the verifier that `verify` asks for."""
    record = verification_of(verify)
    if record is None:
        return work(None)
    verifier = _core.Verifier(whole(record.count, "verify"), frames)
    result = work(verifier)
    record.frames, record.error = verifier.result.frames, verifier.result.error
    return result


class Workspaces(Generic[Workspace]):
    """Keeps a plan's last workspace for its next call. Threads that call at once get one each."""

    def __init__(self, make: Callable[[_core.Execution], Workspace]) -> None:
        self._make = make
        self._idle: list[tuple[Execution, Workspace]] = []

    def clear(self) -> None:
        self._idle.clear()

    def run(
        self, options: Execution, workload: _core.Workload, work: Callable[[Workspace], Result]
    ) -> Result:
        """Calls `work` with a workspace. Under "auto" it is the faster backend's, if that works."""
        execution = to_core(options)
        if execution.backend != _core.Backend.auto:
            return self._lend(options, work)
        backend, notes = _core.choose_backend(execution, workload)
        warn(notes)
        if backend == _core.Backend.cuda:
            try:
                return self._lend({**options, "backend": "cuda"}, work)
            except DeviceError as error:
                warn([_core.fallback_note(str(error))])
        return self._lend({**options, "backend": "cpu"}, work)

    def _lend(self, options: Execution, work: Callable[[Workspace], Result]) -> Result:
        workspace = self._take(options) or self._make(to_core(options))
        result = work(workspace)
        self._idle[:] = [(options, workspace)]
        return result

    def _take(self, options: Execution) -> Workspace | None:
        try:
            kept, workspace = self._idle.pop()
        except IndexError:
            return None
        return workspace if kept == options else None
