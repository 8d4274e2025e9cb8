"""Meshes and animations in files. The extension picks the format."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pliant import _arrays, _core
from pliant._arrays import Floats
from pliant._errors import InputError, Note
from pliant._execution import Execution, Verify, choice, to_core, verified, whole
from pliant._mesh import Mesh, unwrap, wrap

File = str | os.PathLike[str]
Turn = Literal["x90", "x270", "y90", "y270", "z90", "z270"]
#: A lake or a crowd as copies of a few shapes.
Instances = _core.Instances


class ReadOptions(Execution, total=False):
    #: The rate at which FBX, glTF and USD animation is sampled.
    fps: float | None
    #: The clip, by name or number. "A+B" plays two together; a list, or "all", one after another.
    clip: str | int | Sequence[str | int]
    #: Read a glTF's morph targets, or an FBX or USD file's blendshapes, as frames.
    blendshapes: bool
    #: Turns every frame about an axis; "x270" takes z up to y up.
    turn: Turn | None


class WriteOptions(Execution, total=False):
    fps: float
    #: The number of a sequence's first file, and the first frame of a PC2 or USD file.
    start_frame: int
    #: Frames become blendshapes with these names in GLB and USD, and files in a path such as `{shape}.obj`.
    blendshape_names: Sequence[str]
    #: A file with the mesh's vertices, whose blendshapes come first. A frame replaces its namesake.
    keep_blendshapes_of: File | None
    #: What a USD file states; by default as the mesh's own file did, else y and metres.
    up_axis: Literal["y", "z"] | None
    meters_per_unit: float | None
    #: The name and the number of frames of each clip in turn. A GLB has an animation for each.
    clips: Mapping[str, int] | Iterable[tuple[str, int]]
    #: Fits this many bones and a skin; "target" poses the skeleton that the mesh was read with, and "none"
    #: writes a morph target for each frame.
    bones: int | Literal["target", "none"] | None
    #: For a GLB: keeps the fewest morph targets that hold every vertex within this share of the diagonal.
    max_error: float | None
    #: For a GLB: quantises, and packs with meshopt.
    compress: bool
    #: With `bones` or `max_error`, each shape of a lake or a crowd is stored once.
    instances: Instances | None


@dataclass(frozen=True)
class Compaction:
    """What a compact GLB came to. Errors are distances from the frames, as shares of the diagonal."""

    bones: int
    shapes: int
    max_error: float
    #: None where nothing was fitted.
    rms_error: float | None

    @classmethod
    def _of(cls, core: _core.Compaction) -> Self:
        return cls(core.bones, core.shapes, core.max_error, core.rms_error)


def read_mesh(path: File) -> Mesh:
    return wrap(_core.read_mesh(path))


def read_bind_pose(path: File) -> Floats | None:
    """The vertices of `read_mesh` as their skin was bound; None if there is none, or it is stored so."""
    frames = _core.read_bind_pose(path)
    return frames[0] if len(frames) else None


class AnimationReader:
    """Streams frames from meshes, animations or sequences such as `walk.%04d.obj`, one after another."""

    def __init__(
        self,
        paths: File | Sequence[File],
        *,
        fps: float | None = None,
        clip: str | int | Sequence[str | int] = "",
        blendshapes: bool = False,
        turn: Turn | None = None,
        **execution: Unpack[Execution],
    ) -> None:
        """The keywords of `Execution` say where a file's clips are played."""
        listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        quarter = None if turn is None else choice(_core.QuarterTurn, turn, "turn")
        clips = [str(word) for word in np.ravel(np.array(clip, object))]
        self._core = _core.AnimationReader(listed, fps, clips, blendshapes, quarter, to_core(execution))
        self._lock = threading.Lock()
        self.vertex_count = self._core.vertex_count
        self.frame_count = self._core.frame_count
        #: None unless the first file states a rate.
        self.fps = self._core.fps
        self.notes = self._core.notes

    @property
    def backend(self) -> str | None:
        """Where its clips are played; None if the files have only frames."""
        return None if self._core.backend is None else self._core.backend.name

    @property
    def frame_names(self) -> list[str]:
        return self._core.frame_names

    @property
    def clips(self) -> list[tuple[str, int]]:
        """The name and the number of frames of each clip that was asked for, as a writer takes them."""
        return [(clip.name, clip.frames) for clip in self._core.clips]

    def read(self, count: int | None = None, *, dtype: DTypeLike = np.float64, verify: Verify = 0) -> Floats:
        """The next frames, at most `count`; none at the end. `dtype` is float32 or float64.

        `verify` checks frames that are played from clips; see `Verification`.
        """
        with self._lock:
            left = self._core.frames_left
            shape = (left if count is None else min(whole(count, "count"), left), self.vertex_count, 3)
            frames = _arrays.host_output(None, shape, dtype)
            verified(verify, len(frames), lambda verifier: self._core.read(frames, verifier))
            return frames

    def skip(self, count: int) -> None:
        with self._lock:
            self._core.skip(whole(count, "count"))


def read_animation(
    paths: File | Sequence[File], *, dtype: DTypeLike = np.float64, **options: Unpack[ReadOptions]
) -> Floats:
    """Frames × vertices × 3. The options are those of `AnimationReader`."""
    return AnimationReader(paths, **options).read(dtype=dtype)


class AnimationWriter:
    """Streams frames to a file or sequence, which appears on `close`, or when a `with` block ends well."""

    def __init__(
        self,
        path: File,
        mesh: Mesh,
        frame_count: int,
        *,
        fps: float = 24,
        start_frame: int = 0,
        blendshape_names: Sequence[str] = (),
        keep_blendshapes_of: File | None = None,
        up_axis: Literal["y", "z"] | None = None,
        meters_per_unit: float | None = None,
        clips: Mapping[str, int] | Iterable[tuple[str, int]] = (),
        bones: int | Literal["target", "none"] | None = None,
        max_error: float | None = None,
        compress: bool = False,
        instances: Instances | None = None,
        **execution: Unpack[Execution],
    ) -> None:
        up = None if up_axis is None else choice(_core.UpAxis, up_axis, "up_axis")
        options = _core.WriteOptions(
            fps,
            list(blendshape_names),
            whole(start_frame, "start_frame"),
            up,
            meters_per_unit,
            keep_blendshapes_of or "",
        )
        named = clips.items() if isinstance(clips, Mapping) else clips
        options.clips = [_core.NamedClip(name, whole(frames, "a clip's frames")) for name, frames in named]
        if isinstance(bones, str) and bones not in ("target", "none"):
            raise InputError(f"bones is {bones!r}; it must be a number, 'target' or 'none'")
        count = 0 if bones is None or isinstance(bones, str) else whole(bones, "bones")
        options.compact = _core.CompactOptions(count, bones == "target", max_error, compress, bones == "none")
        options.execution = to_core(execution)
        if instances is not None:
            options.set_instances(instances)
        self._core: _core.AnimationWriter | None = _core.AnimationWriter(
            Path(path).absolute(), unwrap(mesh), whole(frame_count, "frame_count"), options
        )
        self._vertex_count = mesh.vertex_count
        self._lock = threading.Lock()
        #: What the format could not keep, once the file is written.
        self.notes: list[Note] = []
        #: For a compact GLB, once it is written.
        self.compaction: Compaction | None = None

    def write(self, frames: ArrayLike) -> None:
        """Takes one frame, or several."""
        with self._lock:
            if self._core is None:
                raise InputError("the writer has been closed")
            self._core.write(_arrays.native(_arrays.frames(frames, "frames", self._vertex_count)))

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with self._lock:
            core, self._core = self._core, None
        if core is None:
            return
        try:
            self.notes = core.commit() if error is None else []
            self.compaction = None if core.compaction is None else Compaction._of(core.compaction)
        finally:
            core.abandon()


def write_animation(path: File, mesh: Mesh, frames: ArrayLike, **options: Unpack[WriteOptions]) -> list[Note]:
    """Returns what the format could not keep. For a compact GLB, the last note states its error."""
    values = _arrays.stacked(_arrays.frames(frames, "frames", unwrap(mesh).vertex_count))
    with AnimationWriter(path, mesh, len(values), **options) as writer:
        writer.write(values)
    return writer.notes


def write_mesh(path: File, mesh: Mesh, **options: Unpack[WriteOptions]) -> list[Note]:
    """Returns what the format could not keep."""
    return write_animation(path, mesh, unwrap(mesh).positions, **options)
