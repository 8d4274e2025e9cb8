"""Blender as an independent reader of our outputs, and an independent player of glTF skins."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import diagonal, furthest, run

pytestmark = pytest.mark.skipif(not shutil.which("blender"), reason="Blender is not installed")


def played(mesh, frames, cache=None):
    job = {
        "mesh": os.fspath(Path(mesh).resolve()),
        "frames": frames,
        "out": os.fspath(Path("played.npy").resolve()),
    }
    job["cache"] = cache and os.fspath(Path(cache).resolve())
    script = Path(__file__).with_name("blender_play.py")
    # Debian's Blender takes its Python's home from the first python3 on the path.
    environment = {**os.environ, "PATH": os.defpath}
    run(
        "--background",
        "--python-exit-code",
        1,
        "--python",
        script,
        "--",
        json.dumps([job]),
        program=shutil.which("blender"),
        env=environment,
    )
    return np.load("played.npy")


@pytest.mark.parametrize("output", ["a.glb", "a.pc2", "a.mdd"])
def test_plays_our_animation(animals, output):
    expected = np.load(animals / "gallop.npy")
    run("convert", animals / "gallop.npy", "--mesh", animals / "dog.obj", "-o", output)
    frames = played(output, 24) if output == "a.glb" else played(animals / "dog.obj", 24, output)
    assert furthest(frames, expected) < 1e-5 * diagonal(expected[0])


@pytest.mark.parametrize("name", ["CesiumMan.glb", "Fox/Fox.gltf"])
def test_skins_as_we_do(data, name):
    run("convert", data / "formats/gltf" / name, "-o", "ours.npy")
    ours = np.load("ours.npy")
    assert furthest(ours[0], ours[len(ours) // 3]) > 0.02 * diagonal(ours[0])
    assert furthest(played(data / "formats/gltf" / name, len(ours)), ours) < 1e-4 * diagonal(ours[0])
