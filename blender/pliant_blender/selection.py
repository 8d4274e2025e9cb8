"""Which objects of the selection are the source, and which the target."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from .errors import JobError


@dataclass
class Character:
    """An armature with the meshes that it moves, or either alone."""

    armature: Any
    meshes: list[Any]

    @property
    def anchor(self) -> Any:
        """The object that names and places it."""
        return self.armature or self.meshes[0]

    @property
    def objects(self) -> list[Any]:
        return [self.armature, *self.meshes] if self.armature else self.meshes


def lineage(item: Any) -> list[Any]:
    """An object, and all that are above it."""
    return [item, *lineage(item.parent)] if item else []


def skinning_armature(mesh: Any) -> Any:
    for modifier in mesh.modifiers:
        if modifier.type == "ARMATURE" and modifier.object:
            return modifier.object
    return mesh.parent if mesh.parent_type == "ARMATURE" else None


def bone_holder(item: Any) -> Any:
    """The object that hangs from a bone, and is this one or carries it."""
    return next((each for each in lineage(item) if each.parent_type == "BONE" and each.parent), None)


def armature_of(item: Any) -> Any:
    if item.type == "ARMATURE":
        return item
    if item.type == "MESH" and (armature := skinning_armature(item)):
        return armature
    holder = bone_holder(item)
    return holder.parent if holder else None


def has_faces(item: Any) -> bool:
    return item.type == "MESH" and len(item.data.polygons) > 0


def character_of(item: Any, scene: Any) -> Character | None:
    """An empty stands for what is under it."""
    armature = armature_of(item)
    if not armature and item.type != "MESH":
        armature = next((each for each in item.children_recursive if each.type == "ARMATURE"), None)
    if armature:
        meshes = [each for each in scene.objects if has_faces(each) and armature_of(each) == armature]
        return Character(armature, [each for each in meshes if each.visible_get()] or meshes)
    below = [each for each in item.children_recursive if each.visible_get()]
    meshes = [each for each in [item, *below] if has_faces(each) and not armature_of(each)]
    return Character(None, meshes) if meshes else None


def joined(characters: Iterable[Character]) -> Character:
    """Bare characters as one."""
    return Character(None, list(dict.fromkeys(mesh for each in characters for mesh in each.meshes)))


def target_of(context: Any) -> Character:
    active = context.view_layer.objects.active
    if target := active and character_of(active, context.scene):
        return target
    raise JobError("Make the target the active object; it has to be an armature, or a mesh with faces")


def others_than(target: Character, context: Any) -> list[Character]:
    """Each other character of the selection, once."""
    found: dict[Any, Character] = {}
    for item in context.view_layer.objects.selected:
        other = character_of(item, context.scene)
        if other and other.anchor not in target.objects:
            other.meshes = [mesh for mesh in other.meshes if mesh not in target.meshes]
            found.setdefault(other.anchor, other)
    return list(found.values())


def only_armature(characters: list[Character]) -> Character | None:
    rigged = [each for each in characters if each.armature]
    if len(rigged) > 1:
        names = " and ".join(each.armature.name for each in rigged)
        raise JobError(f"{names} could each be the source; select only one")
    return rigged[0] if rigged else None


def source_and_target(
    context: Any, can_give: Callable[[Character], bool], what: str
) -> tuple[Character, Character]:
    """Selected bare meshes that have nothing to give are further pieces of the source or the target."""
    target = target_of(context)
    others = others_than(target, context)
    if not others:
        raise JobError("Select the source, and then the target")
    givers = [each for each in others if can_give(each)]
    if not givers:
        raise JobError(f"{others[0].anchor.name} has no {what}; select the source first, and the target last")

    def root(character: Character) -> Any:
        return lineage(character.anchor)[-1]

    givers = [each for each in givers if root(each) != root(target)] or givers
    source = only_armature(givers)
    if not source:
        roots = {root(each) for each in givers} - {root(target)}
        source = joined([*givers, *(each for each in others if not each.armature and root(each) in roots)])
    if not target.armature:
        pieces = [each for each in others if not each.armature and each.anchor not in source.objects]
        target = joined([target, *pieces])
    return source, target
