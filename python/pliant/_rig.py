"""What moves a mesh, as plain values. An `Asset` holds them together. See docs/rigs.md."""

from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from pliant import _arrays, _core, _values
from pliant._arrays import Doubles
from pliant._errors import InputError
from pliant._execution import choice
from pliant._values import (
    Indices,
    Value,
    converted,
    expect,
    index,
    index_or_none,
    no_indices,
    optional,
    shaped,
)


@dataclass(eq=False, repr=False, slots=True)
class Transform(Value):
    """A scale along the axes, then a rotation, then a translation."""

    translation: Doubles = field(default_factory=lambda: np.zeros(3))
    #: A quaternion's x, y, z and w.
    rotation: Doubles = field(default_factory=lambda: np.array([0.0, 0, 0, 1]))
    scale: Doubles = field(default_factory=lambda: np.ones(3))

    @classmethod
    def of(cls, matrix: ArrayLike) -> Self:
        """Of a 4 × 4 matrix. Any shear is lost, and a mirror image gets a negative scale along x."""
        return cls._of(_core.transform_of(_values.packed_matrices(shaped(matrix, "matrix", 4, 4)))[0])

    @property
    def matrix(self) -> Doubles:
        """4 × 4, with the translation in the last column."""
        return _values.unpacked_matrices(_core.matrix_of(self._packed())).reshape(4, 4)

    @classmethod
    def _of(cls, row: Doubles) -> Self:
        return cls(*_values.unpacked_transforms(row))

    def _packed(self) -> Doubles:
        return _values.packed_transforms(
            shaped(self.translation, "translation", 3),
            shaped(self.rotation, "rotation", 4),
            shaped(self.scale, "scale", 3),
        )


@dataclass(eq=False, repr=False, slots=True)
class Joint(Value):
    name: str = ""
    #: An earlier joint; None for a root.
    parent: int | None = None
    #: Within its parent, wherever no clip moves it.
    rest: Transform = field(default_factory=Transform)
    #: False for a node that only places others or a mesh, such as the armature's own.
    is_bone: bool = True

    @classmethod
    def _of(cls, core: _core.Joint) -> Self:
        return cls(core.name, optional(core.parent), Transform._of(core.rest[0]), core.is_bone)

    def _to_core(self) -> _core.Joint:
        core = _core.Joint()
        core.name, core.parent = expect(self.name, str, "name"), index_or_none(self.parent, "parent")
        core.rest, core.is_bone = expect(self.rest, Transform, "rest")._packed(), bool(self.is_bone)
        return core


@dataclass(eq=False, repr=False, slots=True)
class Pose(Value):
    """All that a clip can change. For several times, each array has their shape in front."""

    #: Joints × 3, each within its parent.
    translations: Doubles
    #: Joints × 4: a quaternion's x, y, z and w.
    rotations: Doubles
    scales: Doubles
    #: One for each blendshape.
    weights: Doubles = field(default_factory=lambda: np.empty(0))


@dataclass(eq=False, repr=False, slots=True)
class Skeleton(Value):
    """A scene's tree of nodes, parents first."""

    joints: list[Joint] = field(default_factory=list)

    def find(self, name: str) -> int | None:
        """The first joint of this name."""
        return next((j for j, joint in enumerate(self.joints) if joint.name == name), None)

    def world(self, pose: Pose | None = None) -> Doubles:
        """From each joint's space to the scene's, at rest or at each time of a pose: joints × 4 × 4."""
        rows = self._rests()
        if pose is not None:
            lead = (*expect(pose, Pose, "pose").translations.shape[:-2], len(self.joints))
            rows = _values.packed_transforms(
                shaped(pose.translations, "translations", *lead, 3),
                shaped(pose.rotations, "rotations", *lead, 4),
                shaped(pose.scales, "scales", *lead, 3),
            )
        return _values.unpacked_matrices(self._to_core().world(rows)).reshape(*rows.shape[:-1], 4, 4)

    def _rests(self) -> Doubles:
        return np.array([joint.rest[0] for joint in self._to_core().joints]).reshape(-1, 10)

    def _to_core(self) -> _core.Skeleton:
        return _core.Skeleton(converted(self.joints, Joint, "joints", Joint._to_core))


@dataclass(eq=False, repr=False, slots=True)
class Binding(Value):
    """A skin. It puts a vertex p at the sum of weight × world(joint) × inverse bind × p over its influences.

    A bind is a joint with an inverse bind. Meshes that were bound in different poses each have their own.
    """

    #: For each bind.
    joints: Indices = field(default_factory=no_indices)
    #: Binds × 4 × 4, from the mesh's coordinates to the joint's.
    inverse_binds: Doubles = field(default_factory=lambda: np.empty((0, 4, 4)))
    #: Empty without a skin. Else vertex v has the influences from `starts[v]` up to `starts[v + 1]`.
    starts: Indices = field(default_factory=no_indices)
    #: For each influence. A vertex has none, or any number whose weights add up to 1.
    binds: Indices = field(default_factory=no_indices)
    weights: Doubles = field(default_factory=lambda: np.empty(0))
    #: Empty for a linear skin. Else for each vertex, from 0 to 1, how much of it dual quaternions blend.
    dual_shares: Doubles = field(default_factory=lambda: np.empty(0))

    @classmethod
    def _of(cls, core: _core.Binding) -> Self:
        joints, starts, binds = (a.astype(np.int64) for a in (core.joints, core.starts, core.binds))
        matrices = _values.unpacked_matrices(core.inverse_binds)
        return cls(joints, matrices, starts, binds, core.weights, core.dual_shares)

    def _to_core(self) -> _core.Binding:
        core = _core.Binding()
        core.joints = _arrays.indices(self.joints, "binding.joints")
        matrices = shaped(self.inverse_binds, "binding.inverse_binds", len(self.joints), 4, 4)
        core.inverse_binds = _values.packed_matrices(matrices, "an inverse bind")
        core.starts = _arrays.indices(self.starts, "binding.starts").astype(np.uint64)
        core.binds = _arrays.indices(self.binds, "binding.binds")
        core.weights = shaped(self.weights, "binding.weights", len(self.binds))
        core.dual_shares = shaped(self.dual_shares, "binding.dual_shares", None)
        return core


@dataclass(eq=False, repr=False, slots=True)
class Offsets(Value):
    """Vectors for some rows of an array, and zero for the others."""

    #: They rise.
    indices: Indices = field(default_factory=no_indices)
    values: Doubles = field(default_factory=lambda: np.empty((0, 3)))

    @classmethod
    def _of(cls, core: _core.Offsets) -> Self:
        return cls(core.indices.astype(np.int64), core.values)

    def _to_core(self) -> _core.Offsets:
        core = _core.Offsets()
        core.indices, core.values = (
            _arrays.indices(self.indices, "indices"),
            shaped(self.values, "values", None, 3),
        )
        return core


@dataclass(eq=False, repr=False, slots=True)
class Blendshape(Value):
    """Offsets that are added by a weight, before the skin is applied. It belongs to one object."""

    name: str = ""
    #: For the mesh's vertices.
    points: Offsets = field(default_factory=Offsets)
    #: Into `Asset.objects`; 0 where there are none.
    object: int = 0
    #: Wherever no clip sets it.
    weight: float = 0
    #: For `Asset.normals`. Without any, a writer works them out from the points.
    normals: Offsets = field(default_factory=Offsets)
    #: The earlier blendshape that this is a stage on the way to. Clips have keys for each.
    in_between_of: int | None = None

    @classmethod
    def _of(cls, core: _core.Blendshape) -> Self:
        points, normals = Offsets._of(core.points), Offsets._of(core.normals)
        return cls(core.name, points, core.owner, core.weight, normals, optional(core.in_between_of))

    def _to_core(self) -> _core.Blendshape:
        return _core.Blendshape(
            expect(self.name, str, "name"),
            index(self.object, "object"),
            float(self.weight),
            expect(self.points, Offsets, "points")._to_core(),
            expect(self.normals, Offsets, "normals")._to_core(),
            index_or_none(self.in_between_of, "in_between_of"),
        )


Blendshapes = list[Blendshape]
Property = Literal["translation", "rotation", "scale", "weight"]


def _key_shape(core: _core.Track) -> tuple[int, ...]:
    width = _core.width_of(core.kind)
    return (3,) * (core.interpolation is _core.Interpolation.cubic) + (width,) * (width > 1)


@dataclass(eq=False, repr=False, slots=True)
class Track(Value):
    """One property of one joint or blendshape over time. It holds still before and after its keys."""

    #: A joint; for a weight, a blendshape.
    target: int
    property: Property
    #: In seconds. There is at least one, and they never fall.
    times: Doubles
    #: For each key: a weight, a vector, or a quaternion's x, y, z and w. A cubic key has three of them: the
    #: slope into it, its own value, and the slope out of it.
    values: Doubles
    #: A linear rotation is spherical, the short way round.
    interpolation: Literal["step", "linear", "cubic"] = "linear"

    @classmethod
    def _of(cls, core: _core.Track) -> Self:
        values = core.values.reshape(-1, *_key_shape(core))
        return cls(core.target, core.kind.name, core.times, values, core.interpolation.name)  # type: ignore[arg-type]

    def _to_core(self) -> _core.Track:
        core = _core.Track(
            index(self.target, "target"),
            choice(_core.Property, self.property, "property"),
            choice(_core.Interpolation, self.interpolation, "interpolation"),
        )
        core.times = shaped(self.times, "times", None)
        core.values = shaped(self.values, "values", len(self.times), *_key_shape(core))
        return core


@dataclass(eq=False, repr=False, slots=True)
class Clip(Value):
    name: str = ""
    #: In seconds, from 0.
    duration: float = 0
    #: Of two with one target and property, the later counts.
    tracks: list[Track] = field(default_factory=list)
    #: Frames a second, if its file states them.
    fps: float | None = None

    @classmethod
    def _of(cls, core: _core.Clip) -> Self:
        return cls(core.name, core.duration, [Track._of(track) for track in core.tracks], core.fps)

    def _to_core(self) -> _core.Clip:
        tracks = converted(self.tracks, Track, "tracks", Track._to_core)
        fps = None if self.fps is None else float(self.fps)
        return _core.Clip(expect(self.name, str, "name"), float(self.duration), fps, tracks)


def frame_rate(clip: Clip) -> float:
    """The rate that the clip states; else the one that its keys were made at, if they show it; else 24."""
    return expect(clip, Clip, "clip")._to_core().frame_rate()


def clip_number(names: list[str], clip: int | str) -> int:
    """A negative number counts from the end, as in a list."""
    if isinstance(clip, str) and clip in names:
        return names.index(clip)
    if isinstance(clip, int | np.integer) and -len(names) <= clip < len(names):
        return int(clip) % len(names)
    known = f"its clips, counted from 0, are {', '.join(map(repr, names))}" if names else "it has none"
    raise InputError(f"the asset has no clip {clip!r}; {known}")
