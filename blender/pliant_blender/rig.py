"""Puts an armature into the target, and paints its vertex groups."""

from typing import Any

from .armatures import add_rig
from .errors import JobError
from .export import write_character
from .job import SOURCE, TARGET, Job
from .result import Result
from .selection import joined, only_armature, others_than, target_of
from .snapshot import Snapshot, require_editable


class RigJob(Job):
    def prepare(self, context: Any) -> list[str]:
        target = target_of(context)
        others = others_than(target, context)
        if not target.armature:
            target = joined([target, *(each for each in others if not each.armature)])
        if not target.meshes:
            raise JobError(f"{target.anchor.name} has no mesh; make the mesh to rig the active object")
        self.target = Snapshot(target, bare=True)
        for part, mesh in zip(self.target.parts, target.meshes, strict=True):
            require_editable(mesh, mesh.data)
            part.mix_in_still_shapes(mesh)
        write_character(self.folder / TARGET, self.target)
        like = only_armature(others)
        if not like:
            return ["rig", TARGET]
        self.names[SOURCE] = like.anchor.name
        write_character(self.folder / SOURCE, Snapshot(like))
        return ["rig", TARGET, "--like", SOURCE]

    def apply(self, context: Any, result: Result) -> str:
        skins = [result.skin(part) for part in range(len(self.target.parts))]
        armature = add_rig(context, self.target, result.joints(), skins, self.warnings)
        return f"Added {armature.name}, with {len(armature.data.bones)} bones"
