"""Deformation transfer. docs/rigidity.md explains the options."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core, _options, _solutions
from pliant._arrays import Array, Doubles
from pliant._errors import InputError
from pliant._execution import (
    Execution,
    Verify,
    Workspaces,
    choice,
    settled,
    to_core,
    verification_of,
    verified,
    warn,
)
from pliant._files import File
from pliant._joined import Joined
from pliant._maps import Correspondence, correspond
from pliant._mesh import Mesh, unwrap
from pliant._solutions import Gradients, Solution

_RIGIDITY = _core.rigidity_keywords()


def read_weights(path: File, mesh: Mesh, channel: Literal["rigidity", "animation"] = "rigidity") -> Doubles:
    """A value for each vertex: from a list, or from a mesh's red (rigidity) or green (animation)."""
    return np.array(_core.read_weights(path, unwrap(mesh), choice(_core.WeightChannel, channel, "channel")))


def read_handles(path: File, mesh: Mesh) -> tuple[NDArray[np.int64], Doubles]:
    """The handles' vertices, and their positions in each frame."""
    vertices, positions, held = _core.read_handles(path, unwrap(mesh), False)
    if held:
        warn([f"{path}: some of its handles let go; give the solve held=read_held(path, mesh)"])
    return np.array(vertices, np.int64), positions


def read_held(path: File, mesh: Mesh, *, free_handles: bool = False) -> NDArray[np.bool_]:
    """Whether each of `read_handles` holds in each frame.

    With `free_handles`, a handle is also free before its first key, and after its last if it has several.
    """
    _vertices, positions, held = _core.read_handles(path, unwrap(mesh), free_handles)
    return (
        np.array(held, np.bool_).reshape(positions.shape[:2])
        if held
        else np.ones(positions.shape[:2], np.bool_)
    )


def kept_weights(**weights: ArrayLike | None) -> dict[str, Doubles | None]:
    return {
        name: None if values is None else _arrays.doubles(values, name).reshape(np.shape(values)).copy()
        for name, values in weights.items()
    }


def core_options(
    options: dict[str, Any],
    handles: ArrayLike,
    rigidity: ArrayLike | None,
    animation_weight: ArrayLike | None,
    features: File | None = None,
) -> _core.RigidityOptions:
    weights = (
        _arrays.doubles(() if values is None else values, name).ravel()
        for values, name in ((rigidity, "rigidity"), (animation_weight, "animation_weight"))
    )
    return _core.RigidityOptions(
        next(weights),
        next(weights),
        _arrays.indices(handles, "handles"),
        features,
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
class ShapeQuality:
    """How one shape of a face has come out. docs/faces.md defines each."""

    #: The share of the left eye and of the right that shows; None for one that is shut at rest.
    eyes: list[float | None]
    lips: float | None
    stretch: float
    through: float
    #: What would be seen to be wrong, or "".
    fault: str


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
        blendshapes: bool = False,
        features: File | None = None,
        **options: Any,
    ) -> None:
        """`handles` are target vertices whose positions are given with the poses, or held at rest.

        `rigidity` and `animation_weight` are one value, or one for each target vertex. `blendshapes` says
        that the poses will be blendshapes, as `--blendshapes` does. `features` is a file, as for
        `--features`.
        """
        settings = core_options(options, handles, rigidity, animation_weight, features)
        pairing = markers if isinstance(markers, Correspondence) else correspond(source, target, markers)
        self._parts = unwrap(source, "source"), unwrap(target, "target"), pairing._core
        self._blendshapes, self._features = blendshapes, features
        self._settings = options, np.array(handles)
        self._sizes = source.vertex_count, target.vertex_count, np.size(handles)
        self._adopt(
            _core.Transfer(*self._parts, settings, blendshapes),
            kept_weights(rigidity=rigidity, animation_weight=animation_weight),
        )
        #: What was repaired or assumed.
        self.notes = list(dict.fromkeys(pairing.notes + self._core.notes))
        warn(self.notes)
        #: Whether the rules for faces apply.
        self.is_face = self._core.is_face
        found = self._core.map_quality
        self.pairing = MapQuality(found.target_covered, found.source_used, found.distorted, found.flipped)
        self.solver = self._core.solver.name

    def _adopt(self, core: _core.Transfer, weights: dict[str, Doubles | None]) -> None:
        self._core = core
        self._weights = weights
        self._alone = Transfers([self])

    def turn_eyes(self, name: str, shape: ArrayLike) -> Doubles:
        """A copy of a face's shape, with an eyeball turned if the name is a gaze, such as eyeLookUpLeft."""
        turned = np.array(_arrays.points(shape, "shape", self._sizes[1]))
        if not self._core.turn_eyes(name, turned):
            warn([f"no eyeball was found, so only the lids move in {name}"])
        return turned

    def assess_shape(self, pose: ArrayLike, shape: ArrayLike) -> ShapeQuality | None:
        """Measures a shape that it gave for a pose. None unless it is a face."""
        found = self._core.assess_shape(
            _arrays.points(pose, "pose", self._sizes[0]), _arrays.points(shape, "shape", self._sizes[1])
        )
        if found is None:
            return None
        return ShapeQuality(found.eyes, found.lips, found.stretch, found.through, found.fault)

    def repainted(
        self, *, rigidity: ArrayLike | None = None, animation_weight: ArrayLike | None = None
    ) -> Self:
        """The same plan with other weights. One that is left out stays.

        A rigidity needs only the factor's numbers again. An animation weight, or a face, needs a new plan.
        """
        given = kept_weights(rigidity=rigidity, animation_weight=animation_weight)
        weights = {name: self._weights[name] if values is None else values for name, values in given.items()}
        if rigidity is not None and animation_weight is None and not self.is_face:
            core = self._core.repainted(_arrays.doubles(rigidity, "rigidity").ravel())
        else:
            settings = core_options(
                *self._settings, weights["rigidity"], weights["animation_weight"], self._features
            )
            core = _core.Transfer(*self._parts, settings, self._blendshapes)
        other = copy.copy(self)
        other._adopt(core, weights)
        return other

    @_options.computes
    def apply(
        self,
        poses: Array,
        handles: ArrayLike | None = None,
        *,
        start: Array | None = None,
        chain: bool | None = None,
        held: ArrayLike | None = None,
        rigidity: ArrayLike | None = None,
        out: Any = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> Any:
        """The target's pose for each of the source's, as the same kind of array.

        `handles` has a frame of positions for each pose, or one for all. So has `start`, the shapes that
        the solves start from. With `chain`, each frame starts from the result before it; by default they do
        if there is no `start` and the handles twist by nearly half a turn. `held` is frames × handles, and
        false where one lets go. `rigidity` is frames × vertices, in place of the plan's.

        A frame that does not converge is a warning. For `verify`, see
        `Verification`.
        """
        return self.solve(
            poses,
            handles,
            start=start,
            chain=chain,
            held=held,
            rigidity=rigidity,
            out=out,
            verify=verify,
            **execution,
        ).frames

    @_options.computes
    def solve(
        self,
        poses: Array,
        handles: ArrayLike | None = None,
        *,
        start: Array | None = None,
        chain: bool | None = None,
        held: ArrayLike | None = None,
        rigidity: ArrayLike | None = None,
        history: bool = False,
        out: Any = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> Solution:
        """As `apply`, and says how each frame's solve went; with `history`, in each iteration."""
        return self._alone.solve(
            poses,
            [handles],
            start=[start],
            chain=chain,
            held=[held],
            rigidity=[rigidity],
            history=history,
            out=[out],
            verify=verify,
            **execution,
        )[0]

    @_options.computes
    def gradient(
        self,
        poses: Array,
        cotangent: Array,
        handles: ArrayLike | None = None,
        *,
        start: Array | None = None,
        held: ArrayLike | None = None,
        rigidity: ArrayLike | None = None,
        **execution: Unpack[Execution],
    ) -> Any:
        """The gradient of `sum(apply(poses, handles) * cotangent)` with respect to the poses.

        It solves first; `start`, the frames that `apply` gave, spares most of that. A frame that does
        not converge is a warning.
        """
        return self.gradients(
            poses, cotangent, handles, start=start, held=held, rigidity=rigidity, weights=False, **execution
        ).poses

    @_options.computes
    def gradients(
        self,
        poses: Array,
        cotangent: Array,
        handles: ArrayLike | None = None,
        *,
        start: Array | None = None,
        held: ArrayLike | None = None,
        rigidity: ArrayLike | None = None,
        weights: bool = True,
        **execution: Unpack[Execution],
    ) -> Gradients:
        """As `gradient`, with respect to the handles too, and with `weights` to the plan's own."""
        source_size, target_size, count = self._sizes
        given = _arrays.Input(poses, "poses", source_size)
        seeds = _arrays.cotangent(cotangent, (*given.shape[:-2], target_size, 3))
        goals = _goals(handles, count, given.frames)
        by_poses = _arrays.Output(None, given.shape, given)
        by_handles = None if handles is None else np.empty((given.frames, count, 3))
        onward = _solutions.continued(start, False, held, rigidity, (given.frames, count, target_size))
        report = self._alone._workspaces.run(
            settled(execution, _arrays.device_of(poses, cotangent, start)),
            self._core.workload(2 * given.frames),
            lambda workspace: workspace.gradient(
                given.view, goals, seeds.view, by_poses.view, by_handles, weights, onward
            ),
        )
        if by_handles is not None and len(goals) == 1:
            by_handles = by_handles.sum(0).reshape(np.shape(handles))  # type: ignore[arg-type]
        return _solutions.gradients(by_poses.filled(), by_handles, report, self._weights, rigidity)


class Transfers:
    """Several transfers in one call. Each gets what it would get alone.

    For `apply` they have one source, and share the work on its poses. For `apply_each` each has its own.
    """

    def __init__(self, transfers: Sequence[Transfer]) -> None:
        if not transfers:
            raise InputError("there has to be a transfer")
        self._plans = plans = [transfer._core for transfer in transfers]
        self._sizes = [transfer._sizes for transfer in transfers]
        self._workspaces = Workspaces(lambda execution: _core.TransferWorkspace(plans, execution))
        self._joined = Joined(plans, [sizes[:2] for sizes in self._sizes])

    @_options.computes
    def apply_each(
        self,
        poses: Sequence[Array],
        handles: Sequence[ArrayLike | None] | None = None,
        *,
        chain: bool | None = None,
        out: Sequence[Any] | None = None,
        **execution: Unpack[Execution],
    ) -> list[Any]:
        """What `Transfer.apply` gives for each with its own poses. A GPU takes small ones in one launch."""
        given = self._joined.inputs(poses, "poses")
        paths = zip(self._for_each(handles, "handles"), self._sizes, given, strict=True)
        goals = [_goals(path, sizes[2], own.frames) for path, sizes, own in paths]
        return [solution.frames for solution in self._joined.solve(given, goals, chain, out, execution)]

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
        start: Sequence[Array | None] | None = None,
        chain: bool | None = None,
        held: Sequence[ArrayLike | None] | None = None,
        rigidity: Sequence[ArrayLike | None] | None = None,
        history: bool = False,
        out: Sequence[Any] | None = None,
        verify: Verify = 0,
        **execution: Unpack[Execution],
    ) -> list[Solution]:
        """What `Transfer.solve` gives for each target. Each list has an entry for each."""
        rooms, positions = self._for_each(out, "out"), self._for_each(handles, "handles")
        starts, flags = self._for_each(start, "start"), self._for_each(held, "held")
        options = settled(execution, _arrays.device_of(poses, *rooms, *starts))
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

        if chain is None:
            chain = any(
                shapes is None
                and len(path) > 1
                and need_warm_start(plan, _arrays.Input(path, "handles", path.shape[1]), options)
                for plan, path, shapes in zip(self._plans, goals, starts, strict=True)
            )
        onward = [
            _solutions.continued(shapes, chain, holding, painted, (given.frames, sizes[2], sizes[1]))
            for shapes, holding, painted, sizes in zip(
                starts, flags, self._for_each(rigidity, "rigidity"), self._sizes, strict=True
            )
        ]

        def work(workspace: _core.TransferWorkspace) -> list[_core.SolveReport]:
            workspace.record_history(history)
            return verified(
                record or 0, given.frames, lambda v: workspace.apply(given.view, views, goals, onward, v)
            )

        reports = self._workspaces.run(options, sum(others, first), work)
        return [_solutions.solution(*each, record) for each in zip(outputs, reports, strict=True)]

    def _for_each(self, values: Sequence[Any] | None, name: str) -> Sequence[Any]:
        return self._joined.for_each(values, name, "targets")


def need_warm_start(plan: _core.Transfer | _core.Arap, handles: _arrays.Input, options: Execution) -> bool:
    return handles.frames > 1 and plan.need_warm_start(handles.view, to_core(options))


def _goals(handles: ArrayLike | None, count: int, frames: int) -> Doubles:
    if handles is None:
        return np.empty((0, 0, 3))
    goals = _arrays.stacked(_arrays.doubles(_arrays.frames(handles, "handles", count)))
    if len(goals) > 1 and len(goals) != frames:
        raise InputError(f"handles has {len(goals)} frames, and poses has {frames}")
    return goals
