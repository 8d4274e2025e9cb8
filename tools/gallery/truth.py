"""What a clip should look like on another character with the same skeleton."""

import numpy as np

from gallery.character import Array, Character
from gallery.geometry import length
from gallery.joints import find_joints
from gallery.motion import Motion


def _axes(matrices: Array) -> Array:
    return np.asarray(matrices[..., :3, :3] / np.linalg.norm(matrices[..., :3, :3], axis=-2, keepdims=True))


def _bind_pose(character: Character) -> tuple[dict[str, Array], float]:
    """Each joint's axes in the pose that the mesh was bound in, stood upright, and the height of the hips
    there. A file may store its joints in any other pose."""
    joints, bones = find_joints(character), list(character.bones)
    binds = {node: np.linalg.inv(character.inverse_binds[bones.index(node)]) for node in bones}
    hips, head, left, right = (binds[joints[role]][:3, 3] for role in ("hips", "head", "thigh.l", "thigh.r"))
    x, y = (np.where(abs(way) == abs(way).max(), np.sign(way), 0) for way in (left - right, head - hips))
    upright = np.array([x, y, np.cross(x, y)])
    foot = character.points[character.share(character.below(joints["foot.l"])) > 0.5]
    to_scene = length((character.world()[joints["hips"]] @ np.linalg.inv(binds[joints["hips"]]))[:3, 0])
    axes = {character.names[node]: upright @ _axes(bind) for node, bind in binds.items()}
    return axes, float((hips @ y - (foot @ y).min()) * to_scene)


def copy_rotations(source: Motion, target: Character, other_axes: bool = False) -> Motion:
    """Joints take their namesakes' rotations, and keep their lengths. The hips' travel is scaled by their
    height. Where the files give the joints other axes, each turns from its bind pose as its namesake does."""
    assert source.worlds is not None
    (their_axes, their_height), (own_axes, own_height) = _bind_pose(source.character), _bind_pose(target)
    hips, rest = find_joints(target)["hips"], target.world()
    worlds = np.tile(rest, (len(source.worlds), 1, 1, 1))
    for node in np.flatnonzero(target.below(hips)):
        if (parent := target.parents[node]) >= 0:
            worlds[:, node] = worlds[:, parent] @ np.linalg.inv(rest[parent]) @ rest[node]
        if (name := target.names[node]) in their_axes and name in own_axes:
            turns = _axes(source.worlds[:, source.character.names.index(name)])
            if other_axes:
                turns = turns @ their_axes[name].T @ own_axes[name]
            worlds[:, node, :3, :3] = turns * np.linalg.norm(rest[node, :3, :3], axis=0)
        if node == hips:
            worlds[:, node, :3, 3] = source.place("hips") * own_height / their_height
    return Motion.of_skeleton(target, worlds)
