"""Times points in an animated 8 × 8 × 8 B-spline lattice, beside Blender, one thread each.

Both are timed from points in memory to deformed points in memory; for a million points, so is the user time
of Pliant's whole command. Each figure is the fastest of several runs, taken in turns.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from blender_session import Blender
from common import PLIANT, Points, Row, bench_timing, beside, fastest_times, torus

FRAMES = 4
ROUNDS = 3


def blender_frame(blender: Blender, points: Points, folder: Path) -> float:
    """Seconds a frame. Blender embeds anew in each, so it makes no difference whether the lattice travels."""
    low, high = points.min(0) - 0.1 * np.ptp(points, axis=0), points.max(0) + 0.1 * np.ptp(points, axis=0)
    rest = low + np.indices((8, 8, 8))[::-1].reshape(3, -1).T / 7 * (high - low)
    deformed = rest + np.random.default_rng(1).uniform(-0.04, 0.04, (FRAMES, *rest.shape)) * (high - low)
    theirs = blender.call("deform", points, (8, 8, 8), ["bspline"] * 3, low, high, deformed)

    tool = {"version": 1, "size": [8] * 3, "rest": rest.tolist(), "deformed": deformed[-1].tolist()}
    (folder / "tool.json").write_text(json.dumps(tool))
    subprocess.run(
        [PLIANT, "lattice", "points.npy", "--tool", "tool.json", "-o", "ours.npy", "--quiet"],
        cwd=folder,
        check=True,
    )
    np.testing.assert_allclose(np.load(folder / "ours.npy")[0], theirs["frames"][-1], atol=1e-5)
    return float(min(theirs["seconds"][1:]))


def command_frame(folder: Path) -> float:
    """User seconds a frame, reading and writing included, with the tool that `blender_frame` left."""
    frames = 100
    words = f"lattice points.npy --tool tool.json --frames {frames} --threads 1 --backend cpu -qo out.npy"
    return fastest_times(folder, {"": [os.fspath(PLIANT), *words.split()]}, ROUNDS)[""].user / frames


def rows(folder: Path) -> Iterator[Row]:
    with Blender(one_thread=True) as blender:
        yield from compare(blender, folder)


def compare(blender: Blender, folder: Path) -> Iterator[Row]:
    clouds = [("torus", torus(count)[0]) for count in (10_000, 100_000, 1_000_000)]
    clouds.append(("scattered", np.random.default_rng(2).uniform(-1, 1, (1_000_000, 3))))
    path = folder / "points.npy"
    for name, points in clouds:
        np.save(path, points)
        rounds = []
        for _ in range(ROUNDS):
            rates = [
                bench_timing(job, "--mesh", path, "--threads", 1)["frames_per_second"]
                for job in ("lattice", "moving-lattice")
            ]
            rounds.append([blender_frame(blender, points, folder), *(1 / rate for rate in rates)])
        peer, still, moving = np.min(rounds, axis=0)
        yield beside("Blender", "Lattice frame", name, len(points), peer, still)
        yield beside("Blender", "Lattice frame, travelling", name, len(points), peer, moving)
        if len(points) > 500_000:
            yield beside(
                "Blender", "Lattice command, user time", name, len(points), peer, command_frame(folder)
            )
