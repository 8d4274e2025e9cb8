"""Times one ARAP iteration on 100,000 tetrahedra in Pliant and in libigl. See libigl_arap.py."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import igl
import numpy as np
from common import Row, arched, beside, solid_bar
from research import ALONE, fastest, pliant

ITERATIONS = 11
FRAMES = 64


def timed(name: str, points: Any, tetrahedra: Any) -> Iterator[Row]:
    ends = np.flatnonzero((points[:, 2] == 0) | (points[:, 2] == points[:, 2].max()))
    positions = np.array([arched(points, angle)[ends] for angle in np.linspace(0.5, np.pi / 2, FRAMES)])
    inverted = np.linalg.det(points[tetrahedra[:, 1:]] - points[tetrahedra[:, :1]]) < 0
    tetrahedra[inverted] = tetrahedra[inverted][:, [1, 0, 2, 3]]
    data = igl.ARAPData()
    data.energy = igl.ARAP_ENERGY_TYPE_ELEMENTS
    igl.arap_precomputation(points, tetrahedra, 3, ends.astype(np.int32), data)

    def theirs(iterations: int) -> None:
        data.max_iter = iterations
        igl.arap_solve(positions[-1], data, points)

    calls = []
    for iterations in (1, ITERATIONS):
        volume = pliant.TetMesh(points, tetrahedra)
        one, many = (pliant.Arap(volume, ends, iterations=iterations, tolerance=0) for _ in range(2))
        one.apply(positions[-1], verify=1, **ALONE)
        calls += [
            partial(theirs, iterations),
            partial(one.apply, positions[-1], **ALONE),
            partial(many.apply, positions, chain=False, **ALONE),
        ]
    peer, alone, batch = np.diff(np.reshape(fastest(*calls), (2, 3)), axis=0)[0] / (ITERATIONS - 1)
    yield beside("libigl", "ARAP iteration on tetrahedra, one frame", name, len(tetrahedra), peer, alone)
    yield beside(
        "libigl", "ARAP iteration on tetrahedra, in a batch", name, len(tetrahedra), peer, batch / FRAMES
    )


def rows(_folder: Path) -> Iterator[Row]:
    yield from timed("bar", *solid_bar(14, 85))
    yield from timed("cube", *solid_bar(26, 25))
