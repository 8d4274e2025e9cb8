"""Deformation transfer and ARAP. docs/rigidity.md explains the options."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core, _options
from pliant._arrays import Array, Doubles
from pliant._errors import InputError
from pliant._execution import (
    Execution,
    Verification,
    Verify,
    Workspaces,
    choice,
    settled,
    verification_of,
    verified,
    warn,
)
from pliant._files import File
from pliant._mesh import Mesh, unwrap

Reports = tuple[list[int], list[float], list[bool], list[str], tuple[int, float, float]]

_RIGIDITY = _core.rigidity_keywords()


class Correspondence:
    """Which source triangles drive which target triangles. It comes from `correspond` or `read_map`."""

    def __init__(self, core: _core.Correspondence) -> None:
        self._core = core
        self.notes = core.notes

    def __getstate__(self) -> tuple[bytes, list[str]]:
        with TemporaryDirectory() as folder:
            write_map(path := Path(folder, "map"), self)
            return path.read_bytes(), self.notes

    def __setstate__(self, state: tuple[bytes, list[str]]) -> None:
        with TemporaryDirectory() as folder:
            (path := Path(folder, "map")).write_bytes(state[0])
            self._core, self.notes = _core.read_map(path), state[1]

    @property
    def pairs(self) -> NDArray[np.uint32]:
        """Rows of an index into `source_triangles` and one into `target_triangles`."""
        return self._core.pairs

    @property
    def source_triangles(self) -> NDArray[np.uint32]:
        return self._core.source_triangles

    @property
    def target_triangles(self) -> NDArray[np.uint32]:
        return self._core.target_triangles


def correspond(
    source: Mesh,
    target: Mesh,
    markers: ArrayLike = (),
    *,
    max_distance: float = 0.05,
    align: Literal["auto", "free", "axes"] = "auto",
    source_parts: Sequence[str] | str = (),
    source_mask: ArrayLike = (),
    find_markers: Literal["auto", "on", "off"] = "auto",
) -> Correspondence:
    """`markers` has rows of a source and a target vertex. Those that are missing are found.

    Only the source's objects, groups or materials that `source_parts` names drive the target, and only where
    `source_mask`, a value for each vertex, is above 0.5. By default, hidden layers drive only their like.
    """
    parts = [source_parts] if isinstance(source_parts, str) else list(source_parts)
    mask = _arrays.doubles(source_mask, "source_mask").ravel()
    pairs = _arrays.indices(markers, "markers", 2)
    alignment = choice(_core.Alignment, align, "align")
    search = choice(_core.MarkerSearch, find_markers, "find_markers")
    meshes = unwrap(source, "source"), unwrap(target, "target")
    return Correspondence(_core.correspond(*meshes, pairs, max_distance, alignment, parts, mask, search))


def rest_misfit(source: Mesh, target: Mesh, correspondence: Correspondence) -> float:
    """How far the target is from standing as this source does, over its radius.

    Of a skinned source's poses, the one with the least is the one to take for its rest pose.
    """
    return _core.rest_misfit(unwrap(source, "source"), unwrap(target, "target"), correspondence._core)


def read_markers(path: File) -> NDArray[np.int64]:
    return np.array(_core.read_markers(path), np.int64).reshape(-1, 2)


def read_map(path: File) -> Correspondence:
    return Correspondence(_core.read_map(path))


def write_map(path: File, correspondence: Correspondence) -> None:
    _core.write_map(path, correspondence._core)


def read_weights(path: File, mesh: Mesh, channel: Literal["rigidity", "animation"] = "rigidity") -> Doubles:
    """A value for each vertex: from a list, or from a mesh's red (rigidity) or green (animation)."""
    return np.array(_core.read_weights(path, unwrap(mesh), choice(_core.WeightChannel, channel, "channel")))


def read_handles(path: File, mesh: Mesh) -> tuple[NDArray[np.int64], Doubles]:
    """The handles' vertices, and their positions in each frame."""
    vertices, positions = _core.read_handles(path, unwrap(mesh))
    return np.array(vertices, np.int64), positions


def _to_core(
    options: dict[str, Any],
    handles: ArrayLike,
    rigidity: ArrayLike | None,
    animation_weight: ArrayLike | None,
) -> _core.RigidityOptions:
    if "accelerate" in options:
        options["acceleration"] = "momentum" if options.pop("accelerate") else "none"
    weights = (
        _arrays.doubles(() if values is None else values, name).ravel()
        for values, name in ((rigidity, "rigidity"), (animation_weight, "animation_weight"))
    )
    return _core.RigidityOptions(
        next(weights),
        next(weights),
        _arrays.indices(handles, "handles"),
        _options.to_words(_RIGIDITY, options),
    )


@dataclass(frozen=True)
class MapQuality:
    """How well two meshes are paired, as shares of their areas. docs/faces.md defines each."""

    target_covered: float
    source_used: float
    distorted: float
    flipped: float


@dataclass(frozen=True)
class MotionQuality:
    """The share of the source's motion that arrived, and of the surface that turned over, at their worst."""

    frames: int
    arrived: float
    flipped: float


@dataclass(frozen=True)
class Solution:
    """Frames, and how the solve of each went."""

    frames: Any
    iterations: NDArray[np.int64]
    #: The furthest that the last iteration moved a vertex, over the diagonal.
    step: Doubles
    converged: NDArray[np.bool_]
    #: None unless `verify` was given.
    verification: Verification | None = None
    #: None for ARAP, for frames on a GPU, and if the source did not change shape.
    motion: MotionQuality | None = None


def _solution(output: _arrays.Output, reports: Reports, verification: Verification | None) -> Solution:
    iterations, steps, converged, notes, motion = reports
    warn(notes)
    return Solution(
        output.filled(),
        np.array(iterations, np.int64),
        np.array(steps, np.float64),
        np.array(converged, np.bool_),
        verification,
        MotionQuality(*motion) if motion[0] else None,
    )


class Transfer:
    """Poses a target as a source is posed. It factors once, and can be shared between threads."""

    @_options.documented(_RIGIDITY)
    def __init__(
        self,
        source: Mesh,
        target: Mesh,
        markers: ArrayLike | Correspondence = (),
        *,
        handles: ArrayLike = (),
        rigidity: ArrayLike | None = None,
        animation_weight: ArrayLike | None = None,
        **options: Any,
    ) -> None:
        """`handles` are target vertices whose positions are given with the poses, or held at rest.

        `rigidity` and `animation_weight` are one value, or one for each target vertex. `accelerate=False` is
        the same as `acceleration="none"`.
        """
        settings = _to_core(options, handles, rigidity, animation_weight)
        pairing = markers if isinstance(markers, Correspondence) else correspond(source, target, markers)
        self._core = _core.Transfer(
            unwrap(source, "source"), unwrap(target, "target"), pairing._core, settings
        )
        self._sizes = source.vertex_count, target.vertex_count, np.size(handles)
        self._alone = Transfers([self])
        #: What was repaired or assumed.
        self.notes = list(dict.fromkeys(pairing.notes + self._core.notes))
        #: Whether the rules for faces apply.
        self.is_face = self._core.is_face
        found = self._core.map_quality
        self.pairing = MapQuality(found.target_covered, found.source_used, found.distorted, found.flipped)
        self.solver = self._core.solver.name

    @_options.computes
    def apply(
        self,
        poses: Array,
        handles: ArrayLike | None = None,
        *,
        out: Any = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> Any:
        """The target's pose for each of the source's, as the same kind of array.

        `handles` has a frame of positions for each pose, or one for all. A frame that does not converge is a
        warning. For `verify`, see `Verification`.
        """
        return self.solve(poses, handles, out=out, verify=verify, **execution).frames

    @_options.computes
    def solve(
        self,
        poses: Array,
        handles: ArrayLike | None = None,
        *,
        out: Any = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> Solution:
        """As `apply`, and says how each frame's solve went."""
        return self._alone.solve(poses, [handles], out=[out], verify=verify, **execution)[0]


class Transfers:
    """Several targets of one source, which share the work on its poses. Each gets what it would get alone."""

    def __init__(self, transfers: Sequence[Transfer]) -> None:
        if not transfers:
            raise InputError("there has to be a transfer")
        self._plans = plans = [transfer._core for transfer in transfers]
        self._sizes = [transfer._sizes for transfer in transfers]
        self._workspaces = Workspaces(lambda execution: _core.TransferWorkspace(plans, execution))

    @_options.computes
    def apply(
        self,
        poses: Array,
        handles: Sequence[ArrayLike | None] | None = None,
        *,
        out: Sequence[Any] | None = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> list[Any]:
        """What `Transfer.apply` gives for each target. `handles` and `out` have an entry for each."""
        return [
            solution.frames for solution in self.solve(poses, handles, out=out, verify=verify, **execution)
        ]

    @_options.computes
    def solve(
        self,
        poses: Array,
        handles: Sequence[ArrayLike | None] | None = None,
        *,
        out: Sequence[Any] | None = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> list[Solution]:
        """As `apply`, and says how each frame's solve went."""
        rooms, positions = self._for_each(out, "out"), self._for_each(handles, "handles")
        options = settled(execution, _arrays.device_of(poses, *rooms))
        given = _arrays.Input(poses, "poses", self._sizes[0][0])
        goals = [
            _goals(each, sizes[2], given.frames) for each, sizes in zip(positions, self._sizes, strict=True)
        ]
        outputs = [
            _arrays.Output(room, (*given.shape[:-2], sizes[1], 3), given)
            for room, sizes in zip(rooms, self._sizes, strict=True)
        ]
        views, record = [output.view for output in outputs], verification_of(verify)
        first, *others = (plan.workload(given.frames) for plan in self._plans)

        def work(workspace: _core.TransferWorkspace) -> list[Reports]:
            return verified(record or 0, given.frames, lambda v: workspace.apply(given.view, views, goals, v))

        reports = self._workspaces.run(options, sum(others, first), work)
        return [_solution(*each, record) for each in zip(outputs, reports, strict=True)]

    def _for_each(self, values: Sequence[Any] | None, name: str) -> Sequence[Any]:
        if values is not None and len(values) != len(self._plans):
            raise InputError(f"{name} has {len(values)} entries, for {len(self._plans)} targets")
        return [None] * len(self._plans) if values is None else values


def _goals(handles: ArrayLike | None, count: int, frames: int) -> Doubles:
    if handles is None:
        return np.empty((0, 0, 3))
    goals = _arrays.stacked(_arrays.doubles(_arrays.frames(handles, "handles", count)))
    if len(goals) > 1 and len(goals) != frames:
        raise InputError(f"handles has {len(goals)} frames, and poses has {frames}")
    return goals


class Arap:
    """Deforms a mesh by some of its vertices. It factors once, and can be shared between threads."""

    @_options.documented(_RIGIDITY)
    def __init__(
        self, mesh: Mesh, handles: ArrayLike, *, rigidity: ArrayLike | None = None, **options: Any
    ) -> None:
        """`rigidity` is one value, or one for each vertex."""
        self._core = plan = _core.Arap(unwrap(mesh), _to_core(options, handles, rigidity, None))
        self._workspaces = Workspaces(lambda execution: _core.ArapWorkspace(plan, execution))
        self._sizes = np.size(handles), mesh.vertex_count
        #: What was repaired or assumed.
        self.notes = plan.notes
        self.solver = plan.solver.name

    @_options.computes
    def apply(
        self, positions: Array, *, out: Any = None, verify: Verify = 0, **execution: Unpack[Execution]
    ) -> Any:
        """The mesh's shape for each frame of handle positions, as the same kind of array.

        A frame that does not converge is a warning. For `verify`, see `Verification`.
        """
        return self.solve(positions, out=out, verify=verify, **execution).frames

    @_options.computes
    def solve(
        self, positions: Array, *, out: Any = None, verify: Verify = 0, **execution: Unpack[Execution]
    ) -> Solution:
        """As `apply`, and says how each frame's solve went."""
        options = settled(execution, _arrays.device_of(positions, out))
        given = _arrays.Input(positions, "positions", self._sizes[0])
        output = _arrays.Output(out, (*given.shape[:-2], self._sizes[1], 3), given)
        record = verification_of(verify)

        def work(workspace: _core.ArapWorkspace) -> Reports:
            return verified(record or 0, given.frames, lambda v: workspace.apply(given.view, output.view, v))

        return _solution(
            output, self._workspaces.run(options, self._core.workload(given.frames), work), record
        )
