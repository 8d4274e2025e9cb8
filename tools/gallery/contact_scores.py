"""Measures of where a humanoid's hands touch it, and of how smoothly it moves."""

import igl
import numpy as np
from scipy.spatial.distance import cdist

from gallery.character import Array, Character
from gallery.geometry import length
from gallery.joints import SIDES
from gallery.limb_scores import body_and_forearms
from gallery.motion import Motion

#: Of the height. A source's hand touches within the first of a surface, and a result's within the second.
TOUCHES, KEEPS = 0.01, 0.015
#: Two hands of a skeleton touch where their joints are this close, which is the flesh between them.
JOINTS_TOUCH = 0.015
#: Distances are slow, so they are taken from about this many vertices of a hand.
HAND_SAMPLES = 300
#: A source's hand that is further off than the first means no touch. A correction may be eased for as
#: many seconds as the second.
APART, EASING = 0.06, 0.4
JERK_FRAMES = 100


def _some(vertices: Array) -> Array:
    own = np.flatnonzero(vertices)
    return own[:: len(own) // HAND_SAMPLES + 1]


def _hand(motion: Motion, side: str) -> Array:
    """All of the forearm that lies beyond the wrist, since a rig may hang its fingers from the elbow."""
    elbow, wrist = motion.character.world()[
        [motion.joints[f"{role}.{side}"] for role in ("forearm", "hand")], :3, 3
    ]
    beyond = (motion.character.rest - wrist) @ (wrist - elbow) > 0
    own = np.where(beyond, motion.limb(f"forearm.{side}"), motion.limb(f"hand.{side}"))
    return np.asarray(own - motion.limb(f"prop.{side}") > 0.5)


def gaps(motion: Motion) -> Array:
    """Frames × 5, over the height: between the hands, and from each to the head and to the trunk and legs."""
    triangles = motion.character.triangles.astype(np.int64)
    hands = [_hand(motion, side) for side in SIDES]
    head = motion.limb("head") > 0.5
    trunk = ~head & (motion.limb("arm.l") + motion.limb("arm.r") < 0.5)

    def gap(hand: Array, other: Array) -> list[float]:
        faces, own = triangles[other[triangles].all(1)], _some(hand)
        if not (len(faces) and len(own)):
            return [np.inf] * len(motion.frames)
        return [igl.point_mesh_squared_distance(p[own], p, faces)[0].min() ** 0.5 for p in motion.frames]

    pairs = [(hands[0], hands[1]), *((hand, other) for hand in hands for other in (head, trunk))]
    return np.asarray(np.array([gap(*pair) for pair in pairs]).T / motion.height)


def contacts(source: Motion) -> Array:
    """Which of `gaps` are shut. A skeleton shows only whether its hands meet."""
    if len(source.character.points):
        return np.asarray(gaps(source) < TOUCHES)
    left, right = (source.nodes[:, source.character.below(source.joints[f"hand.{side}"])] for side in SIDES)
    found = np.zeros((len(left), 5), bool)
    found[:, 0] = [cdist(a, b).min() < JOINTS_TOUCH * source.height for a, b in zip(left, right, strict=True)]
    return found


def kept_contacts(source: Motion, result: Motion) -> Array:
    """For each contact of the source in each frame, whether the result has it."""
    shut = contacts(source)
    some = shut.any(1)
    if not some.any():
        return np.zeros(0, bool)
    return np.asarray(gaps(Motion(result.character, result.frames[some]))[shut[some]] < KEEPS)


def needless_motion(source: Motion, plain: Motion, result: Motion, times: Array) -> float | None:
    """The furthest that a vertex is from its place without contact, in the frames in which nothing is near a
    touch in the source or near an overlap in the result, nor was lately or is soon."""
    if not len(source.character.points):
        return None
    body, forearms = body_and_forearms(plain)
    own = _some(forearms)
    nearest = [
        igl.point_mesh_squared_distance(p[own], p, body)[0].min() ** 0.5 / plain.height for p in plain.frames
    ]
    busy = (gaps(source).min(1) < APART) | (np.minimum(nearest, gaps(plain)[:, 0]) < KEEPS)
    free = ~(busy & (abs(times[:, None] - times) <= EASING)).any(1)
    return float(length(result.frames - plain.frames)[free].max() / plain.height) if free.any() else None


def jerk(played: Character, times: Array) -> float:
    """The mean length of the vertices' third differences."""
    return float(length(np.diff([played.pose(time) for time in times[:JERK_FRAMES]], 3, axis=0)).mean())
