"""Blender as an independent reader of our outputs, player of glTF skins, and lattice deformer."""

import numpy as np
import pytest
from support import BACKENDS, box_points, diagonal, furthest, run, solve, write_json


def played(blender, file, frames, cache=None):
    """The first clip, at 24 frames a second."""
    blender.load(file, cache)
    return blender.play(np.arange(frames) / 24).vertices


@pytest.mark.parametrize("output", ["a.glb", "a.pc2", "a.mdd"])
def test_plays_our_animation(blender, animals, output):
    expected = np.load(animals / "gallop.npy")
    run("convert", animals / "gallop.npy", "--mesh", animals / "dog.obj", "-o", output)
    frames = (
        played(blender, output, 24) if output == "a.glb" else played(blender, animals / "dog.obj", 24, output)
    )
    assert furthest(frames, expected) < 1e-5 * diagonal(expected[0])


@pytest.mark.parametrize("name", ["CesiumMan.glb", "Fox/Fox.gltf"])
def test_skins_as_we_do(blender, data, name):
    run("convert", data / "formats/gltf" / name, "-o", "ours.npy")
    ours = np.load("ours.npy")
    assert furthest(ours[0], ours[len(ours) // 3]) > 0.02 * diagonal(ours[0])
    assert furthest(played(blender, data / "formats/gltf" / name, len(ours)), ours) < 1e-4 * diagonal(ours[0])


def test_lattice_modifier_gives_our_results_inside_and_outside(blender):
    random = np.random.default_rng(5)
    points = random.uniform(-2.5, 3.5, (2000, 3)).astype("f4")
    np.save("points.npy", points)
    low, high = np.array([-1, -0.5, 0]), np.array([2, 1.5, 1])
    cases = [([basis] * 3, (5, 4, 6), 1, []) for basis in ("linear", "bspline", "cardinal", "catmull-rom")]
    cases += [(["cardinal", "linear", "bspline"], (2, 3, 7), 0.6, random.uniform(0, 1, len(points)))]
    cases += [(["bspline"] * 3, (4, 1, 3), 1, []), (["catmull-rom"] * 3, (1, 1, 5), -1.5, [])]
    for n, (bases, size, strength, weights) in enumerate(cases):
        rest = box_points(size, low, high)
        deformed = rest + random.uniform(-0.4, 0.4, rest.shape)
        write_json(
            f"{n}.json",
            basis=bases,
            outside="extend",
            rest=rest,
            deformed=deformed,
            size=size,
            strength=strength,
        )
        np.savetxt(f"{n}.txt", weights if len(weights) else np.ones(len(points)))
        theirs = blender.call("deform", points, size, bases, low, high, [deformed], strength, weights)[
            "frames"
        ]
        assert furthest(theirs, points) > 0.1
        for backend in BACKENDS:
            ours = solve(
                "lattice", "points.npy", "--tool", f"{n}.json", "--weights", f"{n}.txt", backend=backend
            )
            assert furthest(ours, theirs) < 1e-5, (n, backend)
