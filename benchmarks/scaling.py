"""How whole commands grow with their input, against their documented complexity; and with its length."""

import subprocess
from collections.abc import Callable, Iterator
from math import log
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import PLIANT, Row, bent, measure, torus, write_graph, write_obj

ORDERS: dict[str, Callable[[float], float]] = {
    "n": lambda n: n,
    "n log n": lambda n: n * log(n),
    "n^1.5": lambda n: n**1.5,
    "n^2": lambda n: n**2,
    "n^3": lambda n: n**3,
}


def transfer(solver: str) -> Callable[[Path, int], str]:
    def prepare(folder: Path, vertices: int) -> str:
        points, triangles = torus(vertices)
        write_obj(folder / "rest.obj", points, triangles)
        np.save(folder / "pose.npy", bent(points, 0.7))
        rigidity = f"--rigidity 1 --iterations 5 --tolerance 0 --solver {solver}"
        return f"transfer --source rest.obj --target rest.obj --poses pose.npy {rigidity} -o out.npy"

    return prepare


def correspond(folder: Path, vertices: int) -> str:
    """Between two rings with other faces. The markers are given, as a ring has no limbs to find."""
    rings = [torus(count) for count in (vertices, vertices * 9 // 10)]
    write_obj(folder / "a.obj", *rings[0])
    write_obj(folder / "b.obj", bent(rings[1][0], 0.3), rings[1][1])
    marked = np.random.default_rng(1).choice(len(rings[0][0]), 40, replace=False)
    nearest = [np.linalg.norm(rings[1][0] - point, axis=1).argmin() for point in rings[0][0][marked]]
    np.savetxt(folder / "markers.txt", np.c_[marked, nearest], "%d")
    return "correspond --source a.obj --target b.obj --markers markers.txt -o out.map"


def lattice(folder: Path, count: int) -> str:
    np.save(folder / "points.npy", torus(count)[0])
    subprocess.run([PLIANT, "tool", "points.npy", "-o", "tool.json", "--quiet"], cwd=folder, check=True)
    return "lattice points.npy --tool tool.json --frames 20 -o out.npy"


def morph(folder: Path, facets: int) -> str:
    points, triangles = torus(facets // 2)
    write_obj(folder / "a.obj", points, triangles)
    write_obj(folder / "b.obj", bent(points, 1), triangles)
    return "morph a.obj b.obj --frames 5 -o out.npy"


def creature(folder: Path, count: int) -> str:
    subprocess.run([PLIANT, "example", "creatures", "-o", folder, "--quiet"], check=True)
    return f"creature fish.csv --count {count} --frames 5 -o out.npy"


def route(folder: Path, states: int) -> str:
    write_graph(folder / "graph.json", states)
    return "route graph.json 0"


class Job(NamedTuple):
    name: str
    #: Writes the inputs for a size, and returns the command.
    prepare: Callable[[Path, int], str]
    smallest: int
    time: str
    memory: str


JOBS = [
    Job("transfer, Cholesky", transfer("cholesky"), 10_000, "n^1.5", "n log n"),
    Job("transfer, CG", transfer("cg"), 10_000, "n log n", "n"),
    Job("correspond", correspond, 1_000, "n log n", "n"),
    Job("lattice", lattice, 10_000, "n", "n"),
    Job("morph", morph, 2_000, "n log n", "n"),
    Job("creature", creature, 20, "n", "n"),
    Job("route", route, 40, "n^3", "n^2"),
]


def growth(folder: Path) -> Iterator[Row]:
    """On one thread. The allowance is for the step from the middle size to the largest."""
    for job in JOBS:
        sizes = [job.smallest * scale for scale in (1, 10, 100)]
        seconds, peaks = [], []
        for size in sizes:
            command = [*job.prepare(folder, size).split(), "--threads", "1", "--backend", "cpu"]
            costs = [measure(folder, *command)]
            costs += [measure(folder, *command) for _ in range(2 if costs[0].seconds < 10 else 0)]
            seconds.append(min(cost.seconds for cost in costs))
            peaks.append(min(cost.peak_mebibytes for cost in costs))
        for what, values, order in (("seconds", seconds, job.time), ("peak MiB", peaks, job.memory)):
            allowed = ORDERS[order](sizes[2]) / ORDERS[order](sizes[1])
            yield {
                "job": job.name,
                "what": what,
                "sizes": sizes,
                "values": values,
                "order": order,
                "allowed": allowed,
            }


def streaming(folder: Path) -> Iterator[Row]:
    """Peak memory for 500 and for 5,000 frames of 10,000 vertices."""
    points, triangles = torus(10_000)
    write_obj(folder / "rest.obj", points, triangles)
    for frames in (500, 5_000):
        poses = np.lib.format.open_memmap(
            folder / f"{frames}.npy", "w+", np.float32, (frames, len(points), 3)
        )
        for frame in range(frames):
            poses[frame] = bent(points, np.sin(frame))
        poses.flush()
    posing = "transfer --source rest.obj --target rest.obj --rigidity 1 --iterations 3 --poses"
    for command, output in ((posing, "npy"), (posing, "glb"), ("convert", "pc2")):
        options = f"--backend cpu --memory 48M -o out.{output}"
        peaks = [
            measure(folder, *f"{command} {n}.npy {options}".split()).peak_mebibytes for n in (500, 5_000)
        ]
        yield {"job": f"{command.split()[0]} to .{output}", "peaks": peaks}
