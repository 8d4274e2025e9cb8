"""Measures of a humanoid's limbs. The target's own weights say which vertices are which limb."""

from itertools import pairwise

import igl
import numpy as np

from gallery.character import Array
from gallery.geometry import degrees_between
from gallery.joints import FINGERS, SIDES
from gallery.motion import Motion

BONES = (("arm", "forearm"), ("forearm", "hand"), ("thigh", "shin"), ("shin", "foot"))
#: A finger counts as curled when its first two joints bend by this many degrees together.
FIST = 90
#: Winding numbers are slow, so they are taken in about this many frames.
WOUND_FRAMES = 8


def limb_angle(source: Motion, result: Motion) -> float:
    """In degrees, in the mean of the frames, for the worst of the eight long bones and the trunk."""

    def directions(motion: Motion) -> Array:
        bones = [motion.bone(f"{role}.{side}", f"{end}.{side}") for role, end in BONES for side in SIDES]
        return np.array([*bones, motion.place("head") - motion.place("hips")])

    return float(degrees_between(directions(source), directions(result)).mean(1).max())


def curls(motion: Motion) -> dict[str, Array]:
    """For each finger and frame, the axis that it bends about, as long as the bend in degrees."""
    found = {}
    for side in SIDES:
        for finger in FINGERS:
            chain = [f"hand.{side}", *(f"{finger}{k}.{side}" for k in (1, 2, 3))]
            # A rig may have joints for a finger that its mesh lacks.
            if all(role in motion.joints for role in chain) and (
                motion.worlds is not None or (motion.limb(chain[2]) > 0.5).any()
            ):
                bones = [motion.bone(*ends) for ends in pairwise(chain)]
                axis = sum(
                    np.cross(a, b) / np.linalg.norm(a[0]) / np.linalg.norm(b[0]) for a, b in pairwise(bones)
                )
                bend = sum(degrees_between(a, b) for a, b in pairwise(bones))
                found[f"{finger}.{side}"] = (
                    axis * (bend / np.maximum(np.linalg.norm(axis, axis=1), 1e-30))[:, None]
                )
    return found


def finger_curl(source: Motion, result: Motion) -> float | None:
    """The least curl of any finger over the source's, while that is curled. Bending backwards is negative."""
    theirs, shares = curls(source), []
    for finger, own in curls(result).items():
        if finger in theirs and (fist := (wanted := np.linalg.norm(theirs[finger], axis=1)) > FIST).any():
            bend = np.copysign(np.linalg.norm(own, axis=1), (own * theirs[finger]).sum(1))
            shares.append(float(bend[fist].sum() / wanted[fist].sum()))
    return min(shares, default=None)


def body_and_forearms(motion: Motion) -> tuple[Array, Array]:
    """The triangles of the trunk, head and legs; and a mask of the forearms and hands, without props."""
    triangles = motion.character.triangles
    arms, forearms, props = (
        np.asarray(sum(motion.limb(f"{role}.{side}") for side in SIDES))
        for role in ("arm", "forearm", "prop")
    )
    return triangles[(arms < 0.5)[triangles].all(1)].astype(np.int64), forearms - props > 0.5


def share_inside(result: Motion) -> float:
    """Of the vertices of forearms and hands that are outside the trunk, head and legs at rest, the share that
    is inside them, in the mean of the frames."""
    body, tested = body_and_forearms(result)

    def inside(points: Array) -> Array:
        return np.asarray(abs(igl.fast_winding_number(points, body, points[tested])) > 0.5)

    free = ~inside(result.character.rest)
    step = -(-len(result.frames) // WOUND_FRAMES)
    return float(np.mean([inside(frame)[free].mean() for frame in result.frames[::step]]))
