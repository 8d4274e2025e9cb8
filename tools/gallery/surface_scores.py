"""Measures that need only vertices. Each is a share, or None where it does not apply."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from gallery.character import Array, Character
from gallery.geometry import MIRROR, length, mirror_partners, pieces, rms, vertex_areas
from gallery.motion import Motion

#: A piece is measured between about this many of its vertices.
SAMPLES = 200
#: Of the height. Twins lie this near to each other's mirror image; and a clip is this symmetric, or is not
#: judged.
TWINS, SYMMETRIC = 1e-3, 0.01


def distance(character: Character, frames: Array, truth: Array) -> float:
    """The RMS distance over the surface, in the mean of the frames."""
    areas = vertex_areas(character.rest, character.triangles)
    return float(np.sqrt(((frames - truth) ** 2).sum(-1) @ areas / areas.sum()).mean())


def stretch(character: Character, frames: Array, hard: Array) -> float | None:
    """The most that two points of one hard piece part or meet, over the piece's length."""
    if not hard.any():
        return None
    piece = pieces(character.rest, character.triangles[hard[character.triangles].all(1)])
    worst = 0.0
    for number in np.unique(piece[hard]):
        own = np.flatnonzero(hard & (piece == number))
        own = own[:: -(-len(own) // SAMPLES)]
        if (spans := pdist(character.rest[own])).any():
            worst = max(worst, max(abs(pdist(frame[own]) - spans).max() for frame in frames) / spans.max())
    return worst


def _asymmetry(motion: Motion) -> float | None:
    rest = motion.character.rest
    twins = mirror_partners(rest, motion.character.triangles, TWINS * motion.height)
    if (paired := twins >= 0).mean() < 0.5:
        return None
    unlike = motion.frames[:, paired] - motion.frames[:, twins[paired]] * MIRROR
    return float(rms(unlike - unlike.mean(1, keepdims=True)).mean() / motion.height)


def lopsidedness(source: Motion, result: Motion) -> float | None:
    """How much further the result is from its own mirror image than the source, where that is symmetric."""
    if len(source.character.points) == 0 or (own := _asymmetry(source)) is None or own > SYMMETRIC:
        return None
    found = _asymmetry(result)
    return None if found is None else max(found - own, 0)


def likeness(source: Motion, result: Motion) -> float:
    """The cosine between two creatures' motions without their travel. Vertices are paired by their place in
    the body, so this tells only a right motion from a missing, reversed or mirrored one."""
    places, moves, weights = [], [], []
    for motion in (source, result):
        rest = motion.character.rest
        areas = vertex_areas(rest, motion.character.triangles)
        weights.append(areas / areas.sum())
        centred = rest - weights[-1] @ rest
        places.append(centred / np.sqrt(weights[-1] @ centred**2))
        move = motion.frames - rest
        moves.append(move - (weights[-1] @ move)[:, None])
    theirs, own = moves[0][:, KDTree(places[0]).query(places[1])[1]], moves[1]
    sizes = [(length(move) ** 2 @ weights[1]).sum() for move in (theirs, own)]
    return float(((theirs * own).sum(-1) @ weights[1]).sum() / max(np.sqrt(sizes[0] * sizes[1]), 1e-30))
