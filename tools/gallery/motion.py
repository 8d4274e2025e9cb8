"""Frames of a character: a source's own, and a result's on the vertices of its target."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gallery.bone_fit import fit_bones
from gallery.character import Array, Character, Unscorable
from gallery.geometry import length, same_vertices
from gallery.joints import find_joints

MOST_FRAMES = 48


@dataclass
class Motion:
    character: Character
    #: Frames × vertices × 3.
    frames: Array
    #: Frames × nodes × 4 × 4, where a skeleton was played. A result has only its vertices.
    worlds: Array | None = None

    @staticmethod
    def of_skeleton(character: Character, worlds: Array) -> "Motion":
        return Motion(character, np.array([character.skin(world) for world in worlds]), worlds)

    @cached_property
    def joints(self) -> dict[str, int]:
        return find_joints(self.character)

    @cached_property
    def height(self) -> float:
        if len(self.character.points):
            return float(np.ptp(self.character.rest[:, 1]))
        return float(np.ptp(self.body[..., 1], axis=1).max())

    @property
    def nodes(self) -> Array:
        """Frames × nodes × 3."""
        return (self._fitted if self.worlds is None else self.worlds)[..., :3, 3]

    @property
    def body(self) -> Array:
        """Those nodes that hang from the hips, without a scene's lights and cameras."""
        return self.nodes[:, self.character.below(self.joints["hips"])]

    @cached_property
    def _fitted(self) -> Array:
        return np.asarray(fit_bones(self.character, self.frames) @ self.character.world())

    def limb(self, role: str) -> Array:
        """Each vertex's weight on a joint and all that hangs from it."""
        if role not in self.joints:
            return np.zeros(len(self.character.points))
        return self.character.share(self.character.below(self.joints[role]))

    def place(self, role: str) -> Array:
        """A joint's position in each frame."""
        return self.nodes[:, self.joints[role]]

    def bone(self, role: str, end: str) -> Array:
        """The vector from a joint to the next in each frame."""
        if self.worlds is not None:
            return np.asarray(self.place(end) - self.place(role))
        # Fitted bones do not quite meet, so a short one's direction is better told by how it has turned.
        start, tip = self.character.world()[[self.joints[role], self.joints[end]]]
        return np.asarray(
            self._fitted[:, self.joints[role], :3] @ np.linalg.solve(start, tip[:, 3] - start[:, 3])
        )


def play(source: Character, times: Array) -> Motion:
    worlds = np.array([source.world(time) for time in times])
    if len(source.points) == 0:
        return Motion(source, np.zeros((len(times), 0, 3)), worlds)
    return Motion.of_skeleton(source, worlds)


def _is_loop(source: Character) -> bool:
    """Whether the clip ends in its first pose, apart from travel."""
    motion = play(source, np.linspace(source.clip.times[0], source.clip.times[-1], 8))
    poses = motion.frames if motion.frames.size else motion.nodes
    moves = poses - poses[0]
    away = length(moves - moves.mean(1, keepdims=True)).max(1)
    return bool(away[-1] <= 0.02 * away.max())


def paired_times(source: Character, result: Character) -> tuple[Array, Array]:
    """Some of the result's keys, and the source's time for each. The manual lets a loop start at its first
    key and be fitted to whole frames; any other clip keeps its times."""
    if not result.clip.tracks:
        raise Unscorable("the result has no animation")
    keys, (start, end) = result.clip.times, source.clip.times[[0, -1]]
    if abs(keys[-1] - end) > start + 0.1:
        raise Unscorable(f"the result lasts {keys[-1]:.2f} s, and the clip {end:.2f} s")
    times = keys[:: -(-len(keys) // MOST_FRAMES)]
    if keys[0] == 0 and abs(keys[-1] - end) > 1e-4 and _is_loop(source):
        return start + times / keys[-1] * (end - start), times
    return times, times


def on_target(frames: Array, result: Character, target: Character) -> Array:
    """A result's frames in the target's vertex order and units."""
    if len(result.points):
        for own in (target.rest, target.points):
            for copy in (result.rest, result.points):
                if found := same_vertices(own, target.triangles, copy, result.triangles):
                    # Only meshes at rest are in the scene's units.
                    return np.asarray(
                        frames[:, found[0]] * (found[1] if own is target.rest and copy is result.rest else 1)
                    )
    raise Unscorable("the result's mesh is not the target's")


def find_shape(character: Character, name: str) -> Array | None:
    """The vertices in the last shape of that name. eyeBlink_L and eyeBlinkLeft are one name."""

    def plain(word: str) -> str:
        return re.sub("_R$", "Right", re.sub("_L$", "Left", word))

    names = [shape.name for shape in character.shapes if plain(shape.name) == plain(name)]
    return character.shape(names[-1]) if names else None
