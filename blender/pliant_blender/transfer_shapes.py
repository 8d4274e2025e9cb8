"""Carries the source's shape keys to the target."""

from typing import Any

import numpy as np

from .editing import make_single_user
from .errors import JobError
from .export import write_character
from .job import SOURCE, TARGET, Job
from .result import Result
from .rigidity import write_rigidity
from .selection import Character, has_faces, others_than, source_and_target, target_of
from .shape_keys import add_shape, require_shapeable, set_shape
from .snapshot import Snapshot, shapes_of


def has_shapes(character: Character) -> bool:
    return any(shapes_of(mesh) for mesh in character.meshes)


def characters(context: Any) -> tuple[Character, Character]:
    """Meshes of one character may also give to each other, as a head does to its beard."""
    active, target = context.view_layer.objects.active, target_of(context)
    own = [each for each in context.view_layer.objects.selected if each != active and each in target.meshes]
    givers = [each for each in own if shapes_of(each)]
    if givers and has_faces(active) and not others_than(target, context):
        return Character(None, givers), Character(
            None, [active, *(each for each in own if each not in givers)]
        )
    return source_and_target(context, has_shapes, "shape keys")


def with_shapes(character: Character) -> Snapshot:
    snapshot = Snapshot(character)
    for part, mesh in zip(snapshot.parts, character.meshes, strict=True):
        part.add_shapes(mesh)
    return snapshot


class ShapesJob(Job):
    def __init__(self, rigidity: str, strength: float) -> None:
        super().__init__()
        self._rigidity, self._strength = rigidity, strength

    def prepare(self, context: Any) -> list[str]:
        source, target = characters(context)
        if not target.meshes:
            raise JobError(f"{target.anchor.name} has no mesh to take shape keys")
        for mesh in target.meshes:
            require_shapeable(mesh)
        self.target = with_shapes(target)
        self.names[SOURCE] = source.anchor.name
        write_character(self.folder / SOURCE, with_shapes(source))
        write_character(self.folder / TARGET, self.target)
        painted = write_rigidity(self.folder, target, self.target, self._rigidity, self._strength)
        return ["transfer", "--poses", SOURCE, "--target", TARGET, "--blendshapes", *painted]

    def apply(self, context: Any, result: Result) -> str:
        _, meshes = self.target.find(context.scene)
        changes = [self._changes(result, part) for part in range(len(meshes))]
        if not any(changes):
            return f"No shape key of {self.target.name} changed"
        for mesh, part, shapes in zip(meshes, self.target.parts, changes, strict=True):
            if not shapes:
                continue
            make_single_user(mesh, self.warnings)
            old = {shape.name for shape in shapes_of(mesh)}
            for name, offsets in shapes.items():
                if name in old:
                    set_shape(mesh, mesh.data.shape_keys.key_blocks[name], offsets)
                else:
                    add_shape(mesh, name, offsets)
            if len(part.images) > 1:
                self.warnings.append(
                    f"{mesh.name} has a Mirror modifier, so each shape moves both sides alike"
                )
        count = len({name for shapes in changes for name in shapes})
        return f"Gave {self.target.name} {count} shape key{'s' * (count != 1)}"

    def _changes(self, result: Result, part: int) -> dict[str, Any]:
        """The output has the old shapes first. One that is replaced keeps its name, for its drivers."""
        old = self.target.parts[part].shapes
        shapes = result.shapes(part)
        names = [*old, *shapes.names[len(old) :]]
        return {
            name: offsets
            for name, offsets in zip(names, shapes.offsets, strict=True)
            if name not in old or np.abs(offsets - old[name]).max() > 1e-5 * np.abs(old[name]).max()
        }
