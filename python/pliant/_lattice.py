"""Lattices and scenes. docs/lattices.md and docs/scenes.md explain the options."""

import atexit
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from pliant import _arrays, _core, _options
from pliant._arrays import Array, Doubles
from pliant._errors import InputError
from pliant._execution import Execution, Verify, Workspaces, choice, settled, verified, warn, whole
from pliant._files import File
from pliant._mesh import Mesh, unwrap, wrap
from pliant._timed import frames_at

#: A lattice workspace serves any lattice, so one is kept for them all.
_WORKSPACES = Workspaces(_core.LatticeWorkspace)
atexit.register(_WORKSPACES.clear)


@dataclass
class Tool:
    """An initial and a final lattice: control points × 3, with u varying fastest."""

    size: Sequence[int]
    rest: Doubles
    deformed: Doubles
    _: KW_ONLY
    #: One name or three, of bezier, piecewise-bezier, bspline, linear, catmull-rom and cardinal.
    basis: str | Sequence[str] = "bspline"
    closed: Sequence[bool] = (False, False, False)
    outside: Literal["keep", "extend", "fade"] | str = "keep"
    fade: float = 0.25
    curved: bool = False
    strength: float = 1

    @classmethod
    def around(cls, points: ArrayLike, size: Sequence[int] = (4, 4, 4), margin: float = 0) -> Self:
        """A box that holds the points and moves nothing yet."""
        rest = _core.box_around(_arrays.points(points, "points"), _three(size), margin)[0]
        return cls(tuple(size), rest, rest.copy())

    def at(self, amounts: ArrayLike) -> Doubles:
        """The final lattice with a share of its motion, times `strength`; one for each of several amounts."""
        rest = _arrays.points(self.rest, "rest")
        share = self.strength * _arrays.doubles(amounts, "amounts").reshape(*np.shape(amounts), 1, 1)
        return (1 - share) * rest + share * _arrays.points(self.deformed, "deformed", len(rest))


def _three(size: Sequence[int]) -> list[int]:
    if len(size) != 3:
        raise InputError(f"size is {size}; it must be three numbers")
    return [whole(count, "size") for count in size]


def _to_core(tool: Tool) -> _core.Tool:
    bases = [tool.basis] * 3 if isinstance(tool.basis, str) else tool.basis
    if len(bases) != 3 or len(tool.closed) != 3:
        raise InputError("basis is one name or three, and closed is three flags")
    core = _core.Tool()
    core.layout = _core.LatticeLayout(
        _three(tool.size),
        [choice(_core.Basis, basis, "basis") for basis in bases],
        [bool(flag) for flag in tool.closed],
        choice(_core.Outside, tool.outside, "outside"),
        tool.fade,
        tool.curved,
    )
    core.rest, core.deformed = _arrays.points(tool.rest, "rest"), _arrays.points(tool.deformed, "deformed")
    core.strength = tool.strength
    return core


def read_tool(path: File) -> Tool:
    """From JSON, or from PyGeM's `.prm`."""
    core = _core.read_tool(path)
    layout = core.layout
    return Tool(
        tuple(layout.size),
        core.rest,
        core.deformed,
        basis=tuple(basis.name.replace("_", "-") for basis in layout.basis),
        closed=tuple(layout.closed),
        outside=layout.outside.name,
        fade=layout.fade,
        curved=layout.curved,
        strength=core.strength,
    )


def write_tool(path: File, tool: Tool) -> None:
    _core.write_tool(path, _to_core(tool))


class Lattice:
    """A tool's initial lattice, checked and indexed. It can be shared between threads."""

    def __init__(self, tool: Tool) -> None:
        self._core = _core.Lattice(_to_core(tool))
        self._final = tool.at(1)

    @_options.computes
    def apply(
        self,
        points: Array,
        deformed: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        fit: ArrayLike | None = None,
        normals: Array | None = None,
        out: Any = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> Any:
        """The points in a final lattice, by default the tool's, as the same kind of array.

        Where the points or the final lattices have frames, so has the result. `weights` gives each point its
        share of the motion. `fit` is points on the host, whose bounds the lattice is stretched to. With
        `normals`, which have the shape of `points`, the result and `out` are pairs: the points, and their
        unit normals. For `verify`, see `Verification`.
        """
        finals, shares, placement = self._arrange(deformed, weights, fit)
        if normals is not None and out is not None and not (isinstance(out, tuple | list) and len(out) == 2):
            raise InputError("with normals, out is a pair of arrays")
        rooms = (out, None) if normals is None or out is None else out
        options = settled(execution, _arrays.device_of(points, normals, *rooms))
        given = _arrays.Input(points, "points")
        shape = _result_shape(given.shape, finals)
        moved = _arrays.Output(rooms[0], shape, given)
        facing = None if normals is None else _arrays.Input(normals, "normals", shape[-2])
        turned = facing and _arrays.Output(rooms[1], shape, facing)
        frames = shape[0] if len(shape) == 3 else 1
        arrays = (
            given.view,
            finals,
            moved.view,
            placement,
            shares,
            facing and facing.view,
            turned and turned.view,
        )

        def work(workspace: _core.LatticeWorkspace) -> int:
            return verified(verify, frames, lambda verifier: workspace.apply(self._core, *arrays, verifier))

        if failed := _WORKSPACES.run(options, self._core.workload(shape[-2], frames, given.frames > 1), work):
            warn([f"{failed} points found no place in the lattice, and stay where they are"])
        return (moved.filled(), turned.filled()) if turned else moved.filled()

    @_options.computes
    def gradient(
        self,
        points: Array,
        cotangent: Array,
        deformed: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        fit: ArrayLike | None = None,
        **execution: Unpack[Execution],
    ) -> Any:
        """The gradient of `sum(apply(points, deformed) * cotangent)` with respect to the points."""
        return self.gradients(
            points, cotangent, deformed, by=["points"], weights=weights, fit=fit, **execution
        ).points

    @_options.computes
    def gradients(
        self,
        points: Array,
        cotangent: Array,
        deformed: ArrayLike | None = None,
        *,
        by: Sequence[str] | str = ("points", "deformed"),
        weights: ArrayLike | None = None,
        fit: ArrayLike | None = None,
        **execution: Unpack[Execution],
    ) -> "LatticeGradients":
        """As `gradient`, with respect to the points, the final lattice's control points, or both."""
        wanted = {by} if isinstance(by, str) else set(by)
        if not wanted <= {"points", "deformed"}:
            raise InputError(f"by is {by!r}; the choices are points and deformed")
        finals, shares, placement = self._arrange(deformed, weights, fit)
        given = _arrays.Input(points, "points")
        seeds = _arrays.cotangent(cotangent, _result_shape(given.shape, finals))
        by_points = _arrays.Output(None, given.shape, given) if "points" in wanted else None
        by_deformed = np.empty(finals.shape if "deformed" in wanted else (0, 3))
        arrays = (
            given.view,
            finals,
            placement,
            shares,
            seeds.view,
            by_points and by_points.view,
            by_deformed,
        )
        _WORKSPACES.run(
            settled(execution, _arrays.device_of(points, cotangent)),
            self._core.workload(given.shape[-2], seeds.frames, given.frames > 1),
            lambda workspace: workspace.gradient(self._core, *arrays),
        )
        return LatticeGradients(
            by_points and by_points.filled(), by_deformed if "deformed" in wanted else None
        )

    def _arrange(
        self, deformed: ArrayLike | None, weights: ArrayLike | None, fit: ArrayLike | None
    ) -> tuple[Doubles, Doubles, _core.Affine]:
        """The final lattices, the points' shares, and the placement."""
        finals = _arrays.frames(self._final if deformed is None else deformed, "deformed", len(self._final))
        if weights is not None and np.ndim(weights) == 0:
            raise InputError("weights has a value for each point; for one share for all, use Tool.at")
        shares = _arrays.doubles(() if weights is None else weights, "weights").ravel()
        placement = _core.Affine() if fit is None else self._core.fit(_arrays.points(fit, "fit"))
        return _arrays.doubles(finals), shares, placement

    @_options.computes
    def subdivide(
        self, mesh: Mesh, error: float, deformed: ArrayLike | None = None, **execution: Unpack[Execution]
    ) -> Mesh:
        """The deformed mesh, as triangles that lie within `error` of the true surface."""
        final = _arrays.points(self._final if deformed is None else deformed, "deformed", len(self._final))
        core = unwrap(mesh)
        workload = self._core.workload(core.vertex_count, 1, False)
        return wrap(
            _WORKSPACES.run(execution, workload, lambda w: w.subdivide(self._core, core, final, error))
        )


@dataclass(frozen=True)
class LatticeGradients:
    """Of the sum of deformed points times a cotangent. One that was not asked for is None."""

    points: Any
    deformed: Doubles | None


def _result_shape(points: tuple[int, ...], finals: Doubles) -> tuple[int, ...]:
    try:
        return (*np.broadcast_shapes(points[:-2], finals.shape[:-2]), *points[-2:])
    except ValueError:
        raise InputError(f"points has {points[0]} frames, and deformed has {len(finals)}") from None


def amounts_of(frames: int) -> Doubles:
    """From 0 to 1, both included. A single frame is the end."""
    return np.ones(1) if frames == 1 else np.arange(whole(frames, "frames")) / max(frames - 1, 1)


@_options.computes
def deform(
    points: Array,
    tool: Tool,
    frames: int | None = None,
    *,
    verify: Verify = 0,
    **execution: Unpack[Execution],
) -> Any:
    """The points as the tool leaves them; with `frames`, on their way there from rest."""
    finals = None if frames is None else tool.at(amounts_of(frames))
    return Lattice(tool).apply(points, finals, verify=verify, **execution)


class Scene:
    """A keyframed tree of meshes and lattices. It comes from `read_scene`."""

    def __init__(self, core: _core.Scene) -> None:
        self._core = core
        #: The faces of all its meshes.
        self.mesh = wrap(core.mesh)
        self.fps = core.fps
        self.duration = core.duration

    @_options.computes
    def apply(
        self,
        times: ArrayLike | None = None,
        *,
        out: Any = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> Any:
        """A frame for each time, in seconds; by default the whole scene at its own rate.

        They are float64, or go into `out`, which may be on a GPU. For `verify`, see `Verification`.
        """
        if times is None:
            times = np.arange(_core.frames_in(self.duration, self.fps)) / self.fps
        # A workspace's notes are about all the frames that it has seen, so each call has its own.
        workspaces = Workspaces(lambda chosen: _core.SceneWorkspace(self._core, chosen))
        return frames_at(times, "times", self._core, workspaces, out, verify, execution)

    animate = apply


def read_scene(path: File) -> Scene:
    return Scene(_core.read_scene(path))
