"""Turns poses and weights into actions."""

from typing import Any

import bpy
import numpy as np
from bpy_extras import anim_utils
from mathutils import Matrix, Quaternion

from .editing import edit_bones, listed
from .snapshot import Skeleton
from .transforms import Y_UP, Array, continuous, decompose, inverse

#: A value that changes by no more than this is still.
NOISE = 2e-6
#: The share of a skeleton's size from which a joint's slide would show.
VISIBLE_SLIDE = 1e-3

#: For each property's path, its group and its frames × components.
Channels = dict[str, tuple[str, Array]]


def local_poses(armature: Any, moves: dict[str, Array], skeleton: Skeleton | None) -> dict[str, Array]:
    """Each bone's `matrix_basis` at each frame. A new armature has no `skeleton`, and needs none."""
    to_file, from_file = (skeleton.to_file, inverse(skeleton.poses_to_file)) if skeleton else (Y_UP, Y_UP.T)
    bones = armature.data.bones
    rest = {bone.name: np.array(bone.matrix_local) for bone in bones}
    poses = {name: from_file @ moves[name] @ to_file @ matrix for name, matrix in rest.items()}
    local = {}
    for bone in bones:
        pose, parent = poses[bone.name], bone.parent
        above = poses[parent.name] if parent else np.broadcast_to(np.eye(4), pose.shape)
        above_rest = rest[parent.name] if parent else np.eye(4)
        if bone.use_inherit_rotation and bone.use_local_location and bone.inherit_scale == "FULL":
            local[bone.name] = inverse(above @ inverse(above_rest) @ rest[bone.name]) @ pose
            continue
        options = {"parent_matrix_local": Matrix(above_rest.tolist()), "invert": True}
        local[bone.name] = np.array(
            [
                bone.convert_local_to_pose(
                    Matrix(own.tolist()), bone.matrix_local, parent_matrix=Matrix(its.tolist()), **options
                )
                for own, its in zip(pose, above, strict=True)
            ]
        )
    return local


def rotation_channel(mode: str, rotations: Array) -> tuple[str, Array]:
    """The property and its values, in a bone's own mode of rotation."""
    quaternions = np.roll(continuous(rotations), 1, axis=1)
    if mode == "QUATERNION":
        return "rotation_quaternion", quaternions
    turns = [Quaternion(each) for each in quaternions]
    if mode == "AXIS_ANGLE":
        return "rotation_axis_angle", np.array([(turn.angle, *turn.axis) for turn in turns])
    angles = [turns[0].to_euler(mode)]
    for turn in turns[1:]:
        angles.append(turn.to_euler(mode, angles[-1]))
    return "rotation_euler", np.array(angles)


def bone_channels(armature: Any, poses: dict[str, Array]) -> Channels:
    """Every bone has keys, as one without would keep the pose that another action left."""
    channels: Channels = {}
    for bone in armature.pose.bones:
        locations, rotations, scales = decompose(poses[bone.name])
        rotation = rotation_channel(bone.rotation_mode, rotations)
        for name, values in (("location", locations), rotation, ("scale", scales)):
            channels[bone.path_from_id(name)] = (bone.name, values)
    return channels


def free_bones(context: Any, armature: Any, clips: list[dict[str, Array]], warnings: list[str]) -> None:
    """Disconnects the bones that have to slide, and names those that cannot follow their keys."""
    bones = armature.data.bones
    size = np.ptp([end for bone in bones for end in (bone.head_local, bone.tail_local)], axis=0).max()
    sliding = [
        bone.name
        for bone in bones
        if bone.use_connect
        and any(np.abs(clip[bone.name][:, :3, 3]).max() > VISIBLE_SLIDE * size for clip in clips)
    ]
    if sliding and armature.data.is_editable and not armature.data.override_library:
        with edit_bones(context, armature) as editable:
            for name in sliding:
                editable[name].use_connect = False
        warnings.append(f"These bones were disconnected, so that they can move: {listed(sliding)}")
    elif sliding:
        warnings.append(f"These bones are connected, so they ignore their location keys: {listed(sliding)}")
    held = [
        bone.name
        for bone in armature.pose.bones
        if any(each.enabled and each.influence > 0 for each in bone.constraints)
    ]
    if held:
        warnings.append(f"These bones have constraints, which may override the new keys: {listed(held)}")


def add_slot(action: Any, owner: Any, channels: Channels, first_frame: int) -> Any:
    slot = action.slots.new(owner.id_type, owner.name)
    bag = anim_utils.action_ensure_channelbag_for_slot(action, slot)
    linear = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value
    for path, (group, table) in channels.items():
        for index, values in enumerate(table.T):
            # Only a key that the value changes to or from says anything.
            if np.ptp(values) <= NOISE:
                frames = np.array(sorted({0, len(values) - 1}))
            else:
                changes = values[1:] != values[:-1]
                frames = np.flatnonzero(np.append(changes, True) | np.append(True, changes))
            curve = bag.fcurves.new(path, index=index, group_name=group)
            curve.keyframe_points.add(len(frames))
            keys = np.stack([first_frame + frames, values[frames]], 1)
            curve.keyframe_points.foreach_set("co", keys.astype(np.float32).ravel())
            curve.keyframe_points.foreach_set("interpolation", [linear] * len(frames))
            curve.update()
    return slot


def assign(owner: Any, action: Any, slot: Any) -> None:
    """Makes an action play, over any NLA strips. The one that it replaces stays in the file."""
    data = owner.animation_data_create()
    data.use_tweak_mode = False
    if data.action and data.action.is_editable:
        data.action.use_fake_user = True
    for track in data.nla_tracks:
        if track.is_solo:
            track.is_solo = False
    data.action = action
    data.action_slot = slot
    data.action_blend_type, data.action_influence, data.action_extrapolation = "REPLACE", 1, "HOLD"
