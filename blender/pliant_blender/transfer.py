"""Carries the source's actions to the target."""

from typing import Any

import bpy
import numpy as np

from .actions import Channels, add_slot, assign, bone_channels, free_bones, local_poses
from .armatures import add_rig
from .clips import is_animated, sample_points, sample_skeleton, takes_of
from .curves import keyed_shapes
from .editing import make_single_user
from .export import write_character
from .job import SOURCE, TARGET, Job
from .result import Motion, Result, Shapes
from .rigidity import write_rigidity
from .selection import source_and_target
from .shape_keys import add_shape, require_shapeable
from .snapshot import Snapshot, require_editable


class TransferJob(Job):
    def __init__(self, every_action: bool, rigidity: str, strength: float) -> None:
        super().__init__()
        self._every_action, self._rigidity, self._strength = every_action, rigidity, strength
        self._fps = 0.0
        #: Each clip's name and first frame.
        self._clips: list[tuple[str, int]] = []

    def prepare(self, context: Any) -> list[str]:
        scene = context.scene
        source, target = source_and_target(context, is_animated, "animation")
        require_editable(target.anchor)
        self._fps = scene.render.fps / scene.render.fps_base
        takes = takes_of(source, scene, self._every_action)
        self._clips = [(take.name, take.frames.start) for take in takes]
        giver, self.target = Snapshot(source), Snapshot(target)
        for part, mesh in zip(giver.parts, source.meshes, strict=True):
            part.mix_in_still_shapes(mesh)
            part.add_shapes(mesh, keyed_shapes(mesh) if source.armature else [])
        for part, mesh in zip(self.target.parts, target.meshes, strict=True):
            part.mix_in_still_shapes(mesh)
            if any(each.shapes for each in giver.parts):
                part.add_shapes(mesh)
        write_character(self.folder / TARGET, self.target)

        self.names[SOURCE] = giver.name
        arguments = ["transfer", "--target", TARGET, "--fps", repr(self._fps)]
        if source.armature:
            write_character(
                self.folder / SOURCE, giver, sample_skeleton(source, giver, takes, scene), self._fps
            )
            arguments += ["--poses", SOURCE, "--clip", "all"]
        else:
            write_character(self.folder / SOURCE, giver)
            arguments += ["--source", SOURCE, "--poses"]
            for number, take in enumerate(takes):
                file = f"clip-{number}.npy"
                np.save(self.folder / file, sample_points(source, giver, take, scene))
                self.names[file] = take.name
                arguments.append(file)
            arguments += ["--clip", "all"] if len(takes) > 1 else []
        painted = write_rigidity(self.folder, target, self.target, self._rigidity, self._strength)
        if painted and not source.meshes:
            self.warnings.append(f"The painted rigidity is not used, as {giver.name} has no mesh")
            return arguments
        return arguments + painted

    def apply(self, context: Any, result: Result) -> str:
        armature, meshes = self.target.find(context.scene)
        motions = [result.motion(clip, self._fps) for clip in range(len(self._clips))]
        shapes = {part: result.shapes(part) for part in {part for each in motions for part in each.weights}}
        for part, own in shapes.items():
            (require_editable if all(own.names) else require_shapeable)(meshes[part])
        has_bones = any(motion.moves for motion in motions)

        if has_bones and not self.target.skeleton:
            require_editable(*meshes, *(mesh.data for mesh in meshes))
            skins = [result.skin(part) for part in range(len(meshes))]
            armature = add_rig(context, self.target, result.joints(), skins, self.warnings)
        channels: list[dict[Any, Channels]] = [{} for _ in motions]
        if has_bones:
            moving = {
                n: local_poses(armature, each.moves, self.target.skeleton)
                for n, each in enumerate(motions)
                if each.moves
            }
            free_bones(context, armature, list(moving.values()), self.warnings)
            for clip, poses in moving.items():
                channels[clip][armature] = bone_channels(armature, poses)
            if armature.data.is_editable:
                armature.data.pose_position = "POSE"
        for part, own in sorted(shapes.items()):
            for clip, each in self._shape_channels(meshes[part], part, own, motions).items():
                channels[clip][meshes[part].data.shape_keys] = each

        names = []
        for clip, (name, first_frame) in enumerate(self._clips):
            action = bpy.data.actions.new(f"{self.target.name}|{name}")
            action.use_fake_user = True
            names.append(action.name)
            for owner, each in channels[clip].items():
                slot = add_slot(action, owner, each, first_frame)
                if clip == 0:
                    assign(owner, action, slot)
        return f"Added the action {names[0]}" if len(names) == 1 else f"Added {len(names)} actions"

    def _shape_channels(
        self, mesh: Any, part: int, shapes: Shapes, motions: list[Motion]
    ) -> dict[int, Channels]:
        """For each clip that moves a mesh's shapes. Those that are frames are first added to it."""
        weights = {clip: each.weights[part] for clip, each in enumerate(motions) if part in each.weights}
        if all(shapes.names):
            # Shapes that took no keys from a namesake stay the user's to set.
            columns = {
                name: n for n, name in enumerate(shapes.names) if any(w[:, n].any() for w in weights.values())
            }
            silenced = []
        else:
            make_single_user(mesh, self.warnings)
            silenced, columns = keyed_shapes(mesh), {}
            for clip, table in weights.items():
                name, first_frame = self._clips[clip]
                for n in np.flatnonzero(table.any(0)).tolist():
                    # A shape key's name has at most 63 bytes.
                    stem = name.encode()[:48].decode(errors="ignore")
                    label = f"{stem} {first_frame + table[:, n].argmax():04d}"
                    columns[add_shape(mesh, label, shapes.offsets[n]).name] = n
        blocks = mesh.data.shape_keys.key_blocks
        return {
            clip: {
                blocks[name].path_from_id("value"): ("", table[:, [n]])
                for name, n in columns.items()
                if name in blocks
            }
            | {blocks[name].path_from_id("value"): ("", np.zeros((1, 1))) for name in silenced}
            for clip, table in weights.items()
            if columns
        }
