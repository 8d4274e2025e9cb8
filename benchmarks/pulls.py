"""Plain pulls by handles at the default options: their iterations and time, and how near the end they stop.

PLIANT_BASELINE may name the command of another build, which is then measured in the same way.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import DATA, PLIANT, Points, Row, fastest_times, torus, write_obj
from numpy.typing import NDArray

#: What stands for the end of a solve. Floats hold no tighter a tolerance, so it runs in double.
EXACT = ("--backend", "reference", "--tolerance", "1e-8", "--iterations", "20000")


def points_of(path: Path) -> Points:
    return np.array([line.split()[1:4] for line in path.read_text().splitlines() if line[:2] == "v "], float)


def write_pull(path: Path, points: Points, axis: int, tip: int, motion: Points) -> None:
    """Holds the lowest sixth along `axis`, and moves what lies around the vertex `tip`."""
    size = np.ptp(points, axis=0)
    held = points[:, axis] < points[:, axis].min() + size[axis] / 6
    moved: NDArray[np.bool_] = np.linalg.norm(points - points[tip], axis=1) < 0.04 * np.linalg.norm(size)
    goals = points + np.outer(moved, motion * size.max())
    np.savetxt(path, np.c_[np.arange(len(points)), goals][held | moved], fmt="%d %.9g %.9g %.9g")


def pulls(folder: Path) -> Iterator[tuple[str, Path, int, int, tuple[float, float, float]]]:
    """A name, a mesh, the axis whose low end is held, that whose high end is pulled, and the pull."""
    yield "A ring, sideways", write_obj(folder / "ring.obj", *torus(5000)), 0, 0, (0, 0, 0.3)
    if DATA is None:
        return
    head = DATA / "faces/ict/generic_neutral_mesh.obj"
    yield "The head's nose, forwards", head, 1, 2, (0, 0, 0.1)
    yield "The head's nose, sideways", head, 1, 2, (0.2, 0, 0)
    yield "The head's crown, upwards", head, 1, 1, (0, 0.2, 0)
    yield "The head's crown, sideways", head, 1, 1, (0.3, 0, 0)
    for animal in ("cat", "lion"):
        yield (
            f"The {animal}'s nose",
            DATA / f"transfer/{animal}-poses/{animal}-reference.obj",
            1,
            2,
            (0.2, 0.1, 0),
        )


def measured(folder: Path, command: list[str], exact: Points) -> Row:
    subprocess.run([*command, "-o", "out.npy", "--report", "report.json"], cwd=folder, check=True)
    solve = json.loads((folder / "report.json").read_text())["solves"][0]
    missed = np.linalg.norm(np.load(folder / "out.npy")[0] - exact, axis=1).max()
    return {
        "iterations": solve["iterations"],
        "converged": solve["converged"],
        "error": float(missed / np.linalg.norm(np.ptp(exact, axis=0))),
    }


def rows(folder: Path) -> Iterator[Row]:
    for case, mesh, held, pulled, motion in pulls(folder):
        points = points_of(mesh)
        write_pull(folder / "handles.txt", points, held, int(points[:, pulled].argmax()), np.array(motion))
        words = ["arap", os.fspath(mesh), "--handles", "handles.txt", "--threads", "1", "--quiet"]
        subprocess.run([PLIANT, *words, *EXACT, "-o", "exact.npy"], cwd=folder, check=True)
        exact = np.load(folder / "exact.npy")[0]
        commands = {"ours": [os.fspath(PLIANT), *words, "--backend", "cpu"]}
        if baseline := os.environ.get("PLIANT_BASELINE"):
            commands["baseline"] = [baseline, *words, "--backend", "cpu"]
        times = fastest_times(folder, {name: [*each, "-o", "out.npy"] for name, each in commands.items()})
        for name, command in commands.items():
            yield {
                "case": case,
                "build": name,
                "size": len(points),
                "seconds": times[name].cpu,
                **measured(folder, command, exact),
            }
