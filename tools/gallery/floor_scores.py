"""Measures of how a character stands. Each is a share of its height, and y is up."""

import numpy as np

from gallery.character import Array
from gallery.geometry import length
from gallery.joints import SIDES
from gallery.motion import Motion

#: Of the height. Within this of the floor, a source touches it; and a creature's feet reach up to the second.
TOUCHING, FOOT_HEIGHT = 0.01, 0.06
#: A planted foot is within this of its lowest level, and moves by less than the second in a second.
PLANTED_LEVEL, PLANTED_SPEED = 0.02, 0.1


def _clearance(motion: Motion) -> Array:
    """Of each frame's lowest point. A skeleton's floor is the lowest level that a joint of its body
    reaches."""
    if len(motion.character.points):
        return np.asarray((motion.frames[..., 1].min(1) - motion.character.rest[:, 1].min()) / motion.height)
    lowest = motion.body[..., 1].min(1)
    return np.asarray((lowest - lowest.min()) / motion.height)


def floor_error(source: Motion, result: Motion) -> float:
    """The furthest that the result sinks under its floor, or hovers while the source stands, beyond what the
    source does."""
    theirs, own = _clearance(source), _clearance(result)
    sinks = np.minimum(theirs, 0) - own
    hovers = (own - np.maximum(theirs, 0))[theirs < TOUCHING]
    return float(max(sinks.max(), hovers.max(initial=0)))


def _feet(motion: Motion, legs: int) -> list[Array]:
    """Each foot's path: left then right, and front before hind."""
    if "foot.l" in motion.joints and "forearm.l" in motion.joints:
        return [motion.place(f"foot.{side}") for side in SIDES]
    rest = motion.character.rest
    low = rest[:, 1] < rest[:, 1].min() + FOOT_HEIGHT * motion.height
    aside = abs(rest[:, 0] - (rest[low, 0].min() + rest[low, 0].max()) / 2)
    # A tail may lie on the floor between the feet.
    low &= aside > aside[low].max() / 3
    left, front = (rest[:, axis] > (rest[low, axis].min() + rest[low, axis].max()) / 2 for axis in (0, 2))
    ends = (low & front, low & ~front) if legs == 4 else (low,)
    return [motion.frames[:, end & side].mean(1) for end in ends for side in (left, ~left)]


def foot_slide(source: Motion, result: Motion, times: Array, legs: int) -> float | None:
    """The furthest that a foot drifts while the source's is planted, beyond what that does. A clip that walks
    on the spot plants none."""
    drifts = []
    for theirs, own in zip(_feet(source, legs), _feet(result, legs), strict=True):
        theirs, own = theirs / source.height, own / result.height
        slow = length(np.diff(theirs, axis=0)) < PLANTED_SPEED * np.diff(times)
        planted = slow & (theirs[1:, 1] < theirs[:, 1].min() + PLANTED_LEVEL)
        for first, last in np.flatnonzero(np.diff(planted, prepend=False, append=False)).reshape(-1, 2):
            if last - first >= 2:
                reach = [
                    length(path[first : last + 1, ::2] - path[first, ::2]).max() for path in (theirs, own)
                ]
                drifts.append(max(float(reach[1] - reach[0]), 0))
    return max(drifts, default=None)
