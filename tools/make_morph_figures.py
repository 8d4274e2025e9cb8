"""Writes data/morphs: the figures that Hong, Magnenat-Thalmann and Thalmann (1988) morph between."""

import itertools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).resolve().parent.parent / "data" / "morphs"

Points = NDArray[np.float64]
Figure = tuple[Points, list[list[int]]]


def convex(points: Points, normals: Points) -> Figure:
    """A polyhedron about the origin, with a face for each normal."""
    faces = []
    for normal in normals:
        heights = points @ normal
        corners = np.flatnonzero(heights > heights.max() - 1e-9)
        spokes = points[corners] - points[corners].mean(0)
        angles = np.arctan2(np.cross(spokes[0], spokes) @ normal, spokes @ spokes[0])
        faces.append(corners[np.argsort(angles)].tolist())
    return points, faces


def signed_turns(*row: float) -> Points:
    """The row with every choice of signs, in each of its three cyclic orders."""
    rows = np.array(list(itertools.product((-1, 1), repeat=3))) * row
    return np.unique(np.concatenate([np.roll(rows, turn, axis=1) for turn in range(3)]) + 0.0, axis=0)


def dodecahedron() -> Figure:
    golden = (1 + 5**0.5) / 2
    points = np.concatenate([signed_turns(1, 1, 1), signed_turns(0, 1 / golden, golden)])
    return convex(points / 3**0.5, signed_turns(0, golden, 1))


def cube() -> Figure:
    return convex(0.7 * signed_turns(1, 1, 1), signed_turns(1, 0, 0))


def revolved(radii: Points, heights: Points, around: int) -> Figure:
    """Rings about the y axis, with a polygon to close each end."""
    ring = np.exp(-2j * np.pi * np.arange(around) / around)
    points = [(r * turn.real, y, r * turn.imag) for r, y in zip(radii, heights, strict=True) for turn in ring]
    corners = [(0, 0), (0, 1), (1, 1), (1, 0)]
    sides = [
        [(row + j) * around + (column + i) % around for j, i in corners]
        for row in range(len(radii) - 1)
        for column in range(around)
    ]
    return np.array(points), [
        list(reversed(range(around))),
        *sides,
        list(range(len(points) - around, len(points))),
    ]


def sphere() -> Figure:
    angles = np.linspace(-1.45, 1.45, 13)
    return revolved(np.cos(angles), np.sin(angles), 24)


def vase() -> Figure:
    heights = np.linspace(-1.1, 1.1, 12)
    return revolved(0.5 - 0.26 * np.sin(3.3 * heights), heights, 20)


def main() -> None:
    for figure in (dodecahedron, sphere, vase, cube):
        points, faces = figure()
        lines = [f"v {x:g} {y:g} {z:g}" for x, y, z in points.round(6) + 0.0]
        lines += ["f " + " ".join(str(v + 1) for v in face) for face in faces]
        (FOLDER / f"{figure.__name__}.obj").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
