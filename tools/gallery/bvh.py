"""Reads a BVH's skeleton and motion."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from gallery.character import Character, Track


def read_bvh(path: Path) -> Character:
    hierarchy, _, motion = path.read_text().partition("MOTION")
    names: list[str] = []
    parents, offsets, open_joints = [], [], [-1]
    channels: list[tuple[int, str]] = []
    for kind, *words in filter(None, map(str.split, hierarchy.splitlines())):
        if kind in ("ROOT", "JOINT", "End"):
            parents.append(open_joints[-1])
            open_joints.append(len(names))
            names.append("" if kind == "End" else words[0])
        elif kind == "OFFSET":
            offsets.append(words)
        elif kind == "CHANNELS":
            channels += [(open_joints[-1], channel) for channel in words[1:]]
        elif kind == "}":
            open_joints.pop()
    _, _, _, _, step, *numbers = motion.split()
    frames = np.array(numbers, float).reshape(-1, len(channels))
    times = np.arange(len(frames)) * float(step)
    character = Character.skeleton(names, parents, np.array(offsets, float))
    for joint in range(len(names)):
        own = {channel: column for column, (owner, channel) in enumerate(channels) if owner == joint}
        if "Xposition" in own:
            travel = frames[:, [own[axis + "position"] for axis in "XYZ"]]
            character.clip.tracks.append(Track(joint, "translation", times, travel))
        if axes := "".join(channel[0] for channel in own if channel.endswith("rotation")):
            turns = Rotation.from_euler(
                axes, frames[:, [own[axis + "rotation"] for axis in axes]], degrees=True
            )
            character.clip.tracks.append(Track(joint, "rotation", times, turns.as_quat()))
    return character
