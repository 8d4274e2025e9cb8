"""Deformation transfer and ARAP. docs/rigidity.md explains the options."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core
from pliant._arrays import Array, Doubles
from pliant._errors import InputError
from pliant._execution import Execution, Workspaces, choice, settled, whole
from pliant._files import File
from pliant._mesh import Mesh, unwrap

Reports = tuple[list[int], list[float], list[bool]]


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
) -> Correspondence:
    """`markers` has rows of a source and a target vertex. Meshes with the same faces need none."""
    pairs = _arrays.indices(markers, "markers", 2)
    alignment = choice(_core.Alignment, align, "align")
    return Correspondence(
        _core.correspond(unwrap(source, "source"), unwrap(target, "target"), pairs, max_distance, alignment)
    )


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


class RigidityOptions(TypedDict, total=False):
    #: One value, or one for each target vertex.
    rigidity: ArrayLike | None
    rigidity_scale: float | None
    iterations: int
    local_iterations: int
    tolerance: float
    accelerate: bool
    solver: Literal["auto", "cholesky", "cg"]
    weld: Literal["auto", "all", "none"]


def _to_core(
    given: RigidityOptions, handles: ArrayLike, animation_weight: ArrayLike | None
) -> _core.RigidityOptions:
    if unknown := given.keys() - RigidityOptions.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    rigidity, animation = (
        _arrays.doubles(() if weights is None else weights, name).ravel()
        for weights, name in ((given.get("rigidity"), "rigidity"), (animation_weight, "animation_weight"))
    )
    options = _core.RigidityOptions(rigidity, animation, _arrays.indices(handles, "handles"))
    if (scale := given.get("rigidity_scale")) is not None:
        options.rigidity_scale = scale
    options.iterations = whole(given.get("iterations", options.iterations), "iterations")
    options.local_iterations = whole(
        given.get("local_iterations", options.local_iterations), "local_iterations"
    )
    options.tolerance = given.get("tolerance", options.tolerance)
    options.accelerate = bool(given.get("accelerate", options.accelerate))
    options.solver = choice(_core.Solver, given.get("solver", "auto"), "solver")
    options.weld = choice(_core.Weld, given.get("weld", "auto"), "weld")
    return options


@dataclass(frozen=True)
class Solution:
    """Frames, and how the solve of each went."""

    frames: Any
    iterations: NDArray[np.int64]
    #: The furthest that the last iteration moved a vertex, over the diagonal.
    step: Doubles
    converged: NDArray[np.bool_]


def _solution(frames: Any, chunks: list[Reports]) -> Solution:
    def joined(field: int, dtype: type) -> NDArray[Any]:
        return np.array([value for chunk in chunks for value in chunk[field]], dtype)

    return Solution(frames, joined(0, np.int64), joined(1, np.float64), joined(2, np.bool_))


class Transfer:
    """Poses a target as a source is posed. It factors once, and can be shared between threads."""

    def __init__(
        self,
        source: Mesh,
        target: Mesh,
        markers: ArrayLike | Correspondence = (),
        *,
        handles: ArrayLike = (),
        animation_weight: ArrayLike | None = None,
        **options: Unpack[RigidityOptions],
    ) -> None:
        """`handles` are target vertices whose positions are given with the poses, or held at rest."""
        settings = _to_core(options, handles, animation_weight)
        pairing = markers if isinstance(markers, Correspondence) else correspond(source, target, markers)
        plan = _core.Transfer(unwrap(source, "source"), unwrap(target, "target"), pairing._core, settings)
        self._workspaces = Workspaces(lambda execution: _core.TransferWorkspace(plan, execution))
        self._sizes = source.vertex_count, target.vertex_count, np.size(handles)
        #: What was repaired or assumed.
        self.notes = pairing.notes + plan.notes
        self.solver = plan.solver.name

    def apply(
        self,
        poses: Array,
        handles: ArrayLike | None = None,
        *,
        out: Any = None,
        **execution: Unpack[Execution],
    ) -> Any:
        """The target's pose for each of the source's, as the same kind of array.

        `handles` has a frame of positions for each pose, or one for all.
        """
        return self.solve(poses, handles, out=out, **execution).frames

    def solve(
        self,
        poses: Array,
        handles: ArrayLike | None = None,
        *,
        out: Any = None,
        **execution: Unpack[Execution],
    ) -> Solution:
        """As `apply`, and says how each frame's solve went."""
        source_size, target_size, handle_count = self._sizes
        goals = np.empty((0, 0, 3))
        if handles is not None:
            goals = _arrays.stacked(_arrays.doubles(_arrays.frames(handles, "handles", handle_count)))
        device = _arrays.device_of(poses, out)
        with self._workspaces.lend(settled(execution, device)) as workspace:
            if device is not None:
                view = _arrays.on_device(poses, "poses")
                _arrays.check_shape(tuple(view.shape), "poses", source_size)
                out, into = _arrays.device_output(out, (*view.shape[:-2], target_size, 3), poses)
                return _solution(out, [workspace.apply_on_device(view, goals, into)])

            given = _arrays.frames(poses, "poses", source_size)
            out = _arrays.host_output(out, (*given.shape[:-2], target_size, 3), given.dtype, given)
            given = _arrays.stacked(given)
            if len(goals) > 1 and len(goals) != len(given):
                raise InputError(f"handles has {len(goals)} frames, and poses has {len(given)}")

            native = _arrays.is_native(given)
            # Fresh memory for each chunk would cost more than the conversion.
            wide = np.empty((0 if native else min(workspace.chunk_frames, len(given)), source_size, 3))

            def compute(part: slice, into: Doubles) -> Reports:
                chunk: Any = given[part] if native else wide[: len(into)]
                if not native:
                    chunk[...] = given[part]
                return workspace.apply(chunk, goals[part] if len(goals) > 1 else goals, into)

            return _solution(out, _arrays.fill(out, workspace.chunk_frames, compute, at_once=native))


class Arap:
    """Deforms a mesh by some of its vertices. It factors once, and can be shared between threads."""

    def __init__(self, mesh: Mesh, handles: ArrayLike, **options: Unpack[RigidityOptions]) -> None:
        plan = _core.Arap(unwrap(mesh), _to_core(options, handles, None))
        self._workspaces = Workspaces(lambda execution: _core.ArapWorkspace(plan, execution))
        self._sizes = np.size(handles), mesh.vertex_count
        #: What was repaired or assumed.
        self.notes = plan.notes
        self.solver = plan.solver.name

    def apply(self, positions: ArrayLike, *, out: Any = None, **execution: Unpack[Execution]) -> Any:
        """The mesh's shape for each frame of handle positions. Only `out` may be on a GPU."""
        return self.solve(positions, out=out, **execution).frames

    def solve(self, positions: ArrayLike, *, out: Any = None, **execution: Unpack[Execution]) -> Solution:
        """As `apply`, and says how each frame's solve went."""
        given = _arrays.frames(positions, "positions", self._sizes[0])
        shape = (*given.shape[:-2], self._sizes[1], 3)
        goals = _arrays.stacked(_arrays.doubles(given))
        device = _arrays.device_of(out)
        with self._workspaces.lend(settled(execution, device)) as workspace:
            if device is not None:
                return _solution(
                    out, [workspace.apply_on_device(goals, _arrays.device_output(out, shape)[1])]
                )
            out = _arrays.host_output(out, shape, given.dtype)
            return _solution(
                out,
                _arrays.fill(
                    out, workspace.chunk_frames, lambda part, into: workspace.apply(goals[part], into)
                ),
            )
