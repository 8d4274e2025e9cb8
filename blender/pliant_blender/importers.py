"""Recognises what Blender's importers have done to a skeleton, so that the command sees it as it was made."""

import math
from collections.abc import Sequence

import bpy
import numpy as np
from mathutils import Matrix

from .transforms import AXIS_MAPS, Y_UP, Array, orientation

#: Directions that differ by less than a degree are one.
SAME_WAY = math.cos(math.radians(1))


def has_lost_axes(rest: Array) -> bool:
    """A BVH file's joints have the file's axes. Its importer aims them along the bones, and with no roll."""

    def roll(axes: Array) -> float:
        return float(bpy.types.Bone.AxisRollFromMatrix(Matrix(axes[:3, :3].tolist()))[1])

    # The roll of a bone that points along -y is arbitrary.
    return any(
        all(abs(roll(axes)) < 1e-2 or axes[1, 1] < -SAME_WAY for axes in frames)
        for frames in (rest, Y_UP @ rest)
    )


def rests_on_its_side(at_rest: Array, posed: Array, turn: Array) -> bool:
    """Whether only the turn of a root bone stands a character on the floor, as in some files from glTF.

    The points are those of its skin, with y up, before and after that turn.
    """
    size = np.ptp(at_rest, axis=0).max()
    sinks, stands = at_rest[:, 1].min() < -0.1 * size, abs(posed[:, 1].min()) < 0.03 * size
    return bool(turn[1, 1] < math.cos(math.radians(30)) and sinks and stands)


def opposite_name(name: str) -> str:
    prefix, colon, own = name.rpartition(":")
    return f"{prefix}{colon}{bpy.utils.flip_name(own)}"


def righting_turn(names: Sequence[str], parents: Sequence[int], joints: Array) -> tuple[Array, int] | None:
    """The turn that stands a leaning rest pose up, and the bone that it turns about.

    glTF's importer may give the hips the rest that they have in a frame of a clip, and the rest of the body
    its true one. `joints` have y up.
    """
    pairs = [
        (bone, names.index(opposite_name(name)))
        for bone, name in enumerate(names)
        if opposite_name(name) in names and opposite_name(name) > name
    ]
    if not pairs:
        return None

    def path(bone: int) -> list[int]:
        return [bone, *path(parents[bone])] if bone >= 0 else []

    common = set.intersection(*(set(path(bone)) for pair in pairs for bone in pair))
    if not common:
        return None
    hips = max(common, key=lambda bone: len(path(bone)))
    axes = orientation(joints[hips])
    spans = np.array([joints[left, :3, 3] - joints[right, :3, 3] for left, right in pairs])
    across = spans.sum(0) / max(np.linalg.norm(spans.sum(0)), 1e-30)
    is_symmetric = np.abs(spans @ across).sum() > SAME_WAY * np.linalg.norm(spans, axis=1).sum()
    if not is_symmetric or abs(across[1]) < 1e-3:
        return None
    turns = [each @ axes.T for each in AXIS_MAPS if np.linalg.det(each @ axes) > 0]
    turns = [turn for turn in turns if (turn @ across)[0] > SAME_WAY]
    turn = max(turns, key=lambda each: each[1, 1], default=None)
    return (turn, hips) if turn is not None and turn[1, 1] < SAME_WAY else None
