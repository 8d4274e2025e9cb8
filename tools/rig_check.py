"""Strips real people of their rigs, has `pliant rig` put one in, and compares that with the artist's.

Joints come from another character's skeleton. Weights come from the character's own, and so do those that
Blender paints for the very same joints.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from blender_session import Blender
from gallery.character import Array, Character
from gallery.files import read_character
from gallery.geometry import length, same_vertices, vertex_areas
from gallery.joints import SIDES, find_joints
from gallery.obj import write_obj

ROOT = Path(__file__).resolve().parent.parent
XBOT, MAN = "rigs/mixamo-xbot.glb", "rigs/man.glb"
NAMES = (
    "woman",
    "zombie",
    "stout-rabbit",
    "chibi-knight",
    "chibi-barbarian",
    "witch",
    "avatar",
    "robot",
    "vroid",
)
PEOPLE = [MAN, *(f"rigs/{name}.glb" for name in NAMES), XBOT, "characters/brunette-t.glb"]
LIMBS = ("arm", "forearm", "hand", "thigh", "shin", "foot")
ROLES = ["hips", "head", *(f"{role}.{side}" for role in LIMBS for side in SIDES)]


def rigged(program: Path, bare: Path, like: Path) -> tuple[Character, float]:
    """The result, and the seconds of the whole command."""
    output = bare.with_suffix(".glb")
    started = time.perf_counter()
    subprocess.run([program, "rig", bare, "--like", like, "-qo", output], check=True)
    seconds = time.perf_counter() - started
    return read_character(output), seconds


def joint_errors(truth: Character, result: Character) -> Array:
    """Over the height, for the hips, the head and the joints of the limbs."""
    theirs, own = find_joints(truth), find_joints(result)
    roles = [role for role in ROLES if role in theirs]
    gaps = truth.world()[[theirs[r] for r in roles], :3, 3] - result.world()[[own[r] for r in roles], :3, 3]
    return np.asarray(length(gaps) / np.ptp(truth.rest[:, 1]))


def weights_of(character: Character, names: list[str]) -> Array:
    """Vertices × names. What hangs from some other node goes to the nearest of these above it."""
    owners = np.zeros((len(character.names), len(names)))
    for node, name in enumerate(character.names):
        if name in names:
            owners[node, names.index(name)] = 1
        elif character.parents[node] >= 0:
            owners[node] = owners[character.parents[node]]
    return np.asarray(character.weights @ owners[character.bones])


def bones_of(result: Character, nodes: list[int], weights: Array) -> list[tuple[Array, Array]]:
    """Each goes through the middle of its flesh, and ends at a child if it has one."""
    places, bones = result.world()[:, :3, 3], []
    for node, own in zip(nodes, weights.T, strict=True):
        centre = own @ result.rest / own.sum()
        ends = np.array([places[child] for child in nodes if result.parents[child] == node])
        beyond = 2 * centre - places[node]
        bones.append((places[node], ends[length(ends - beyond).argmin()] if len(ends) else beyond))
    return bones


def weight_errors(truth: Character, result: Character, blender: Blender) -> tuple[float, float]:
    """Pliant's and Blender's mean L1 distance from the artist's weights, from 0 to 2, over the area."""
    held = np.asarray(result.weights.sum(0)).ravel() > 0
    nodes = sorted(set(result.bones[held].tolist()))
    names = [result.names[node] for node in nodes]
    found = same_vertices(truth.rest, truth.triangles, result.rest, result.triangles)
    assert found is not None
    own = weights_of(result, names)
    bones = [(head.tolist(), tail.tolist()) for head, tail in bones_of(result, nodes, own)]
    peer = np.array(blender.call("automatic_weights", truth.rest.tolist(), truth.triangles.tolist(), bones))
    areas, artist = vertex_areas(truth.rest, truth.triangles), weights_of(truth, names)
    ours, theirs = (
        float(abs(weights - artist).sum(1) @ areas / areas.sum()) for weights in (own[found[0]], peer)
    )
    return ours, theirs


def main() -> None:
    parser = argparse.ArgumentParser("./dev rig-check", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="rigged GLB files; by default those of the test data"
    )
    parser.add_argument(
        "--program", type=Path, default=ROOT / "build/bin/pliant", help="the command to judge"
    )
    options = parser.parse_args()
    data = Path(os.environ.get("PLIANT_TEST_DATA") or ROOT.parent / "shared/data")
    print(
        "| Character | Joints, median | Mean | Worst | Seconds | Weights | Blender's |\n" + "|---" * 7 + "|"
    )
    with tempfile.TemporaryDirectory() as folder, Blender() as blender:
        for path in options.files or [data / name for name in PEOPLE]:
            truth, bare = read_character(path), Path(folder, "bare.obj")
            write_obj(bare, truth.rest, {"body": truth.triangles})
            result, seconds = rigged(options.program, bare, data / (MAN if path == data / XBOT else XBOT))
            errors = 100 * joint_errors(truth, result)
            ours, theirs = weight_errors(truth, rigged(options.program, bare, path)[0], blender)
            joints = " | ".join(f"{measure(errors):.1f}%" for measure in (np.median, np.mean, np.max))
            print(f"| {path.stem} | {joints} | {seconds:.1f} | {ours:.2f} | {theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
