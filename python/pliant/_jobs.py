"""Each command as a value, from files to files. docs/options.md says what the options do."""

import inspect
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pliant import _core, _options
from pliant._errors import Note
from pliant._execution import Verification, warn, whole
from pliant._files import Compaction


class Job:
    """Its keywords are the command's options, with underscores. Those that it was given are in `options`."""

    command: ClassVar[str]
    _keywords: ClassVar[list[_core.Keyword]]

    def __init_subclass__(cls, command: str | None = None) -> None:
        if command is None:
            return
        cls.command = command
        cls._keywords = _core.job_keywords(command) + _options.COMMON
        cls.__doc__ = f"{dict(_core.commands())[command]}.\n\n{_options.describe(cls._keywords)}"
        parameters = [
            inspect.Parameter(
                k.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=inspect.Parameter.empty if k.is_required else None,
            )
            for k in cls._keywords
        ]
        cls.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]

    def __init__(self, **options: Any) -> None:
        _options.to_words(self._keywords, options)
        self.options = options

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Job) and (self.command, self.options) == (other.command, other.options)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self.options.items())})"
        )


class TransferJob(Job, command="transfer"): ...


class CorrespondJob(Job, command="correspond"): ...


class MarkersJob(Job, command="markers"): ...


class ArapJob(Job, command="arap"): ...


class DeformJob(Job, command="lattice"): ...


class ToolJob(Job, command="tool"): ...


class SceneJob(Job, command="animate"): ...


class MorphJob(Job, command="morph"): ...


class CreatureJob(Job, command="creature"): ...


class RouteJob(Job, command="route"): ...


class PlayJob(Job, command="play"): ...


class RigJob(Job, command="rig"): ...


class ConvertJob(Job, command="convert"): ...


class InfoJob(Job, command="info"): ...


class PreviewJob(Job, command="preview"): ...


@dataclass(frozen=True)
class Outcome:
    """All that a job has to say once it has succeeded."""

    #: Whatever was done unasked, dropped or doubtful.
    notes: list[Note]
    #: What `info` and `route` print.
    printed: str
    #: Where it computed, and the CUDA device if it was there.
    backend: str
    device: int
    frames: int
    converged: bool
    verification: Verification | None
    read: list[Path]
    written: list[Path]
    seconds: float
    #: For each compact GLB, in the order written.
    compactions: list[Compaction]


class Session:
    """Runs jobs, and keeps their meshes, plans and memory for the next. A changed file is read again.

    `cache` is the most bytes for meshes and plans, 4 GiB by default. Threads that share a session take turns.
    """

    def __init__(self, cache: int | None = None) -> None:
        self._core = _core.Session() if cache is None else _core.Session(whole(cache, "cache", 2**62))
        self._lock = threading.Lock()

    def run(self, job: Job) -> Outcome:
        """The outcome's warnings are also raised, each as a `PliantWarning`."""
        with self._lock:
            done = self._core.run(job.command, _options.to_words(job._keywords, job.options))
        warn(done.notes)
        checked = done.verification
        return Outcome(
            done.notes,
            done.printed,
            done.backend.name,
            done.device,
            done.frames,
            done.converged,
            None if checked is None else Verification(len(checked.frames), checked.frames, checked.error),
            done.read,
            done.written,
            done.seconds,
            [Compaction._of(compaction) for compaction in done.compactions],
        )
