"""Writes data/states: the seven-state character of Narashiman and Mala, with a clip for each state."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).resolve().parent.parent / "data" / "states"
FRAMES = 12
AROUND = 8

Points = NDArray[np.float64]
Pair = tuple[float, float]


@dataclass
class Pose:
    """Degrees, forwards from hanging straight down, for the left and right of each pair. He faces +x."""

    hip_height: float = 0.92
    lean: float = 0
    thighs: Pair = (0, 0)
    shins: Pair = (0, 0)
    arms: Pair = (0, 0)
    forearms: Pair = (8, 8)


def reach(degrees: float, length: float) -> Points:
    return np.array(
        [np.sin(np.radians(degrees)) * length, -np.cos(np.radians(degrees)) * length, 0], dtype=float
    )


def capsule(start: Points, degrees: float, length: float, radius: float) -> Points:
    """Six rings, of which the first and last are points."""
    turn = 2 * np.pi * np.arange(AROUND)[:, None] / AROUND
    ring = np.cos(turn) * reach(degrees + 90, radius) + np.sin(turn) * [0, 0, radius]
    rings = [
        (-radius, 0),
        (-0.7 * radius, 0.7),
        (0, 1),
        (length, 1),
        (length + 0.7 * radius, 0.7),
        (length + radius, 0),
    ]
    return np.concatenate([start + reach(degrees, along) + width * ring for along, width in rings])


def figure(pose: Pose) -> Points:
    hip, upright = np.array([0, pose.hip_height, 0]), 180 - pose.lean
    parts = [
        capsule(hip + reach(upright, 0.08), upright, 0.36, 0.15),
        capsule(hip + reach(upright, 0.7), upright, 0.04, 0.12),
    ]
    for side, z in enumerate((-1, 1)):
        limbs = [
            (hip + np.array([0, 0, 0.09 * z]), pose.thighs[side], pose.shins[side], 0.43, 0.075),
            (hip + reach(upright, 0.47) + [0, 0, 0.2 * z], pose.arms[side], pose.forearms[side], 0.28, 0.052),
        ]
        for root, upper, lower, length, radius in limbs:
            parts += [
                capsule(root, upper, length, radius),
                capsule(root + reach(upper, length), lower, length, 0.85 * radius),
            ]
    return np.concatenate(parts)


def gait(angle: float, stride: float, elbow: float) -> Pose:
    swing, lift = stride * np.sin(angle), stride * np.cos(angle)
    shins = (swing - stride / 2 - max(lift, 0), -swing - stride / 2 - max(-lift, 0))
    return Pose(
        0.9 + 0.02 * np.cos(2 * angle),
        stride / 4,
        (swing, -swing),
        shins,
        (-swing, swing),
        (elbow - swing, elbow + swing),
    )


def jump(angle: float) -> Pose:
    crouch, flight = 55 * max(-np.sin(angle), 0), max(np.sin(angle), 0)
    arms = 160 * flight - crouch
    height = 0.06 + 0.86 * np.cos(np.radians(crouch)) + 0.45 * flight
    return Pose(
        height, crouch / 2, (crouch, crouch), (-crouch, -crouch), (arms, arms), (arms + 10, arms + 10)
    )


def swim(angle: float) -> Pose:
    kick, arm = 14 * np.sin(2 * angle), -np.degrees(angle)
    return Pose(
        0.75, 84, (kick - 84, -kick - 84), (kick - 98, -kick - 98), (arm, arm + 180), (arm + 15, arm + 195)
    )


# For each state: its pose at each angle of its cycle, and its frames a second.
CLIPS: dict[str, tuple[Callable[[float], Pose], int]] = {
    "sleep": (lambda a: Pose(0.15, 1.5 * np.sin(a) - 89, (90, 100), (90, 80), (84, 84), (95, 95)), 6),
    "sit": (lambda a: Pose(0.12, 8 + 2 * np.sin(a), (125, 120), (45, 50), (40, 40), (85, 85)), 8),
    "stand": (lambda a: Pose(lean=1.5 * np.sin(a)), 8),
    "walk": (lambda a: gait(a, 24, 15), 12),
    "run": (lambda a: gait(a, 44, 85), 18),
    "jump": (jump, 12),
    "swim": (swim, 9),
}
LINKS = {
    "sleep": ["sit"],
    "sit": ["stand"],
    "stand": ["walk", "run", "jump"],
    "walk": ["jump"],
    "jump": ["swim"],
}


def main() -> None:
    points = figure(Pose())
    lines = [f"v {x:g} {y:g} {z:g}" for x, y, z in points.round(4) + 0.0]
    for v in range(len(points)):
        ring, beside = v // AROUND, v // AROUND * AROUND + (v + 1) % AROUND
        if ring % 6 < 5:
            lines.append(f"f {v + 1} {beside + 1} {beside + AROUND + 1} {v + AROUND + 1}")
    (FOLDER / "character.obj").write_text("\n".join(lines) + "\n")
    for name, (pose, _) in CLIPS.items():
        frames = [figure(pose(2 * np.pi * f / FRAMES)) for f in range(FRAMES)]
        np.save(FOLDER / f"{name}.npy", np.array(frames, "f4"))
    states = [{"name": name, "clip": f"{name}.npy", "fps": fps} for name, (_, fps) in CLIPS.items()]
    transitions = [{"from": name, "to": others, "both": True} for name, others in LINKS.items()]
    graph = {"version": 1, "mesh": "character.obj", "fade": 0.5, "states": states, "transitions": transitions}
    (FOLDER / "character.json").write_text(json.dumps(graph, indent=1) + "\n")


if __name__ == "__main__":
    main()
