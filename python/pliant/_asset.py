"""A character as one plain value, which every format with rigs reads and writes. See docs/rigs.md."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pliant import _arrays, _core, _values
from pliant._arrays import Doubles
from pliant._errors import Note
from pliant._execution import warn, whole
from pliant._files import File
from pliant._mesh import Mesh, unwrap, wrap
from pliant._rig import Binding, Blendshape, Blendshapes, Clip, Joint, Pose, Skeleton, clip_number
from pliant._values import Indices, Value, converted, expect, index, no_indices, shaped

_RUNS = ("joint", "first_vertex", "end_vertex", "first_face", "end_face")


@dataclass(eq=False, repr=False, slots=True)
class Units(Value):
    """What takes a file's coordinates to glTF's: metres, with x to the right, y up and z to the front."""

    meters: float = 1
    #: 3 × 3. It only swaps and negates axes.
    axes: Doubles = field(default_factory=lambda: np.eye(3))

    def _to_core(self) -> _core.Units:
        core = _core.Units()
        core.meters, core.axes = float(self.meters), shaped(self.axes, "units.axes", 3, 3)
        return core


@dataclass(eq=False, repr=False, slots=True)
class MeshObject(Value):
    """A run of a mesh's vertices and faces that a file shows as one thing: a body, or a sword."""

    #: The node that shows it, and gives it its name. A vertex that has no influences is this joint's alone.
    joint: int = 0
    first_vertex: int = 0
    end_vertex: int = 0
    first_face: int = 0
    end_face: int = 0
    #: 4 × 4, from the mesh's coordinates to that joint's.
    inverse_bind: Doubles = field(default_factory=lambda: np.eye(4))
    #: A hidden object is kept in files that can hide it, and is in no frame.
    is_hidden: bool = False

    @classmethod
    def _of(cls, core: _core.MeshObject) -> Self:
        runs = {name: getattr(core, name) for name in _RUNS}
        matrix = _values.unpacked_matrices(core.inverse_bind)[0]
        return cls(**runs, inverse_bind=matrix, is_hidden=core.is_hidden)

    def _to_core(self) -> _core.MeshObject:
        core = _core.MeshObject()
        for name in _RUNS:
            setattr(core, name, index(getattr(self, name), name))
        core.inverse_bind = _values.packed_matrices(
            shaped(self.inverse_bind, "inverse_bind", 4, 4), "inverse_bind"
        )
        core.is_hidden = bool(self.is_hidden)
        return core


class Original:
    """The rest of a glTF file, such as its cameras and VRM's extensions. It is opaque and immutable."""

    def __init__(self, source: _core.Asset) -> None:
        #: The asset as it was read, and its mesh, which is the only one that it serves.
        self._source, self._mesh = source, wrap(source.mesh)

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __getstate__(self) -> tuple[bytes, str, list[Note]]:
        """The one form that holds all of it is a GLB."""
        with TemporaryDirectory() as folder:
            _core.write_asset(path := Path(folder, "original.glb"), self._source, False, 0)
            return path.read_bytes(), self._mesh.name, self._mesh.notes

    def __setstate__(self, state: tuple[bytes, str, list[Note]]) -> None:
        with TemporaryDirectory() as folder:
            (path := Path(folder, "original.glb")).write_bytes(state[0])
            self._source = _core.read_asset(path)
        mesh = self._source.mesh
        mesh.name, mesh.notes = state[1:]
        self._mesh = wrap(mesh)


@dataclass(eq=False, repr=False, slots=True)
class Asset(Value):
    """Any of its parts may be empty, and all but the mesh can be edited in place."""

    #: In its bind pose, in the scene's coordinates, with no blendshape applied.
    mesh: Mesh = field(default_factory=lambda: wrap(_core.Mesh()))
    skeleton: Skeleton = field(default_factory=Skeleton)
    binding: Binding = field(default_factory=Binding)
    blendshapes: Blendshapes = field(default_factory=list)
    clips: list[Clip] = field(default_factory=list)
    #: Empty, or runs that cover the mesh in order. Without any, the mesh is one object that no joint places.
    objects: list[MeshObject] = field(default_factory=list)
    #: The file's own, and for each corner its index among them. Without any, a writer works them out.
    normals: Doubles = field(default_factory=lambda: np.empty((0, 3)))
    corner_normals: Indices = field(default_factory=no_indices)
    units: Units = field(default_factory=Units)
    #: A GLB or VRM output keeps it, while the mesh and its skin are the file's.
    original: Original | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        counts = (
            f"{self.mesh.vertex_count} vertices, {len(self.skeleton.joints)} joints, "
            f"{len(self.blendshapes)} blendshapes, {len(self.clips)} clips"
        )
        return f"<pliant.Asset {self.mesh.name!r}: {counts}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {part.name: getattr(self, part.name) for part in fields(self)}
        if self.original and self.mesh is self.original._mesh:
            del state["mesh"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        if self.original and "mesh" not in state:
            self.mesh = self.original._mesh

    @property
    def notes(self) -> list[Note]:
        """What its file held that an asset cannot."""
        return self.mesh.notes

    def validate(self) -> None:
        """Raises `InputError` unless the parts agree with one another, and all their numbers are finite."""
        self._to_core().validate()

    def clip(self, clip: int | str) -> Clip:
        """By number or name."""
        return self.clips[clip_number([own.name for own in self.clips], clip)]

    def rest_pose(self) -> Pose:
        """Each joint and weight as it is where no clip moves it."""
        weights = np.array([shape.weight for shape in self.blendshapes], np.float64)
        return Pose(*_values.unpacked_transforms(self.skeleton._rests()), weights)

    def sample(self, clip: int | str | Clip, times: ArrayLike) -> Pose:
        """The pose at a time in seconds, or at each of an array of them."""
        core = (clip if isinstance(clip, Clip) else self.clip(clip))._to_core()
        rest, shape = self.rest_pose(), np.shape(times)
        rows = _values.packed_transforms(rest.translations, rest.rotations, rest.scales)
        joints, weights = core.sample(_arrays.doubles(times, "times").ravel(), rows, rest.weights)
        transforms = _values.unpacked_transforms(joints.reshape(*shape, *rows.shape))
        return Pose(*transforms, weights.reshape(*shape, len(rest.weights)))

    @classmethod
    def _of(cls, core: _core.Asset) -> Self:
        original = Original(core) if core.has_original else None
        return cls(
            original._mesh if original else wrap(core.mesh),
            Skeleton([Joint._of(joint) for joint in core.skeleton.joints]),
            Binding._of(core.binding),
            [Blendshape._of(shape) for shape in core.blendshapes],
            [Clip._of(clip) for clip in core.clips],
            [MeshObject._of(run) for run in core.objects],
            core.normals,
            core.corner_normals.astype(np.int64),
            Units(core.units.meters, core.units.axes.reshape(3, 3)),
            original,
        )

    def _to_core(self) -> _core.Asset:
        core = _core.Asset()
        core.mesh = unwrap(self.mesh)
        core.skeleton = expect(self.skeleton, Skeleton, "skeleton")._to_core()
        core.binding = expect(self.binding, Binding, "binding")._to_core()
        core.blendshapes = converted(self.blendshapes, Blendshape, "blendshapes", Blendshape._to_core)
        core.clips = converted(self.clips, Clip, "clips", Clip._to_core)
        core.objects = converted(self.objects, MeshObject, "objects", MeshObject._to_core)
        core.normals = shaped(self.normals, "normals", None, 3)
        core.corner_normals = _arrays.indices(self.corner_normals, "corner_normals")
        core.units = expect(self.units, Units, "units")._to_core()
        if self.original is not None:
            core.share_original(expect(self.original, Original, "original")._source)
        return core


def read_asset(path: File) -> Asset:
    """The extension picks the format. One without rigs, such as OBJ, gives just a mesh."""
    return Asset._of(_core.read_asset(path))


def write_asset(path: File, asset: Asset, *, compress: bool = False, start_frame: int = 0) -> list[Note]:
    """Writes GLB, VRM, FBX, USD or BVH, and returns what the format could not keep.

    `compress` packs a GLB with meshopt. `start_frame` is where a USD file's timeline starts.
    """
    core = expect(asset, Asset, "asset")._to_core()
    return _core.write_asset(Path(path).absolute(), core, compress, whole(start_frame, "start_frame"))


def set_blendshape(character: Asset, name: str, positions: ArrayLike) -> bool:
    """Gives the character a blendshape, from positions for the vertices that `read_mesh` gives of it.

    One that it has by that name is replaced. Returns whether one was.
    """
    core = expect(character, Asset, "character")._to_core()
    replaced = _core.set_blendshape(core, name, _arrays.points(positions, "positions"))
    character.blendshapes[:] = [Blendshape._of(shape) for shape in core.blendshapes]
    if not character.objects:
        character.objects.extend(MeshObject._of(run) for run in core.objects)
        character.skeleton.joints[:] = [Joint._of(joint) for joint in core.skeleton.joints]
    return replaced


def add_performance(character: Asset, table: File, fps: float | None = None) -> list[Note]:
    """Gives the character a first clip, from a table with a column of weights for each of its blendshapes."""
    core = expect(character, Asset, "character")._to_core()
    notes = _core.add_performance(core, table, fps)
    character.clips.insert(0, Clip._of(core.clips[0]))
    warn(notes)
    return notes


def add_clips(character: Asset, motion: Asset) -> list[Note]:
    """Appends the clips of `motion` to the character's, on the joints and blendshapes of the same names.

    The two may differ in units, axes, size and the axes of their joints.
    """
    core = expect(character, Asset, "character")._to_core()
    notes = _core.add_clips(core, expect(motion, Asset, "motion")._to_core())
    character.clips.extend([Clip._of(clip) for clip in core.clips[len(character.clips) :]])
    warn(notes)
    return notes
