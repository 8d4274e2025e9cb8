"""Recovers the motion of a character's bones from frames of its vertices, so that a result is judged by what
is seen, whether it has joints or not."""

import numpy as np
from scipy import sparse

from gallery.character import Array, Character
from gallery.geometry import rigid_fit

#: Passes over the bones. Each bone is fitted to at most about this many vertices.
PASSES, SAMPLES = 12, 60


def _plates(character: Character, skinned: list[int]) -> dict[int, int]:
    """For each joint that a mesh hangs from by way of nodes that are no joints, that mesh's node."""
    found = {}
    for node in skinned:
        above = character.parents[node]
        while above >= 0 and above not in character.bones:
            above = character.parents[above]
        if above != character.parents[node]:
            found[int(above)] = node
    return found


def fit_bones(character: Character, frames: Array) -> Array:
    """Frames × nodes × 4 × 4: the rigid motions from rest which, blended by the character's own weights, come
    nearest to the frames. A node that has no skin goes with its plate, or else with its parent."""
    count = len(character.bones)
    to_nodes = sparse.csr_array(
        (np.ones(count), (np.arange(count), character.bones)), (count, len(character.names))
    )
    weights = (character.weights @ to_nodes).toarray()
    chosen = []
    for column in weights.T[weights.max(0) > 0.1]:
        own = np.flatnonzero(column > column.max() / 2)
        chosen.append(own[:: -(-len(own) // SAMPLES)])
    used = np.unique(np.concatenate(chosen))
    rest, frames, weights = character.rest[used], frames[:, used], weights[used]
    skins = {node: np.flatnonzero(column) for node, column in enumerate(weights.T) if column.any()}

    moves = np.tile(np.eye(4), (len(frames), len(character.names), 1, 1))
    moved = {node: np.zeros((len(frames), len(skin), 3)) for node, skin in skins.items()}
    unexplained = frames.copy()
    for step in range(PASSES):
        for node, skin in skins.items():
            share = weights[skin, node]
            unexplained[:, skin] += share[:, None] * moved[node]
            # A bone starts from the vertices that are most its own, and then takes what the others leave.
            goal, trust = (
                (unexplained[:, skin] / share[:, None], share**2) if step else (frames[:, skin], share**4)
            )
            turn, shift = rigid_fit(rest[skin], goal, trust)
            moves[:, node, :3, :3], moves[:, node, :3, 3] = turn, shift
            moved[node] = rest[skin] @ turn.transpose(0, 2, 1) + shift[:, None]
            unexplained[:, skin] -= share[:, None] * moved[node]
    plates = _plates(character, list(skins))
    for node, parent in enumerate(character.parents):
        if parent >= 0 and weights[:, node].max() < 0.1:
            moves[:, node] = moves[:, plates.get(node, parent)]
    return moves
