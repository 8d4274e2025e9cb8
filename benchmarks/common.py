"""What the Python benchmarks share: a generated mesh, and the command."""

import itertools
import json
import os
import resource
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PLIANT = Path(__file__).resolve().parent.parent / "build" / "bin" / "pliant"

#: The real meshes, where there are any.
DATA = Path(os.environ["PLIANT_TEST_DATA"]) if os.environ.get("PLIANT_TEST_DATA") else None

#: A line of a table in the report.
Row = dict[str, Any]
Points = NDArray[np.float64]
Triangles = NDArray[np.int64]


def torus(vertices: int) -> tuple[Points, Triangles]:
    """A closed ring with about this many vertices, jittered so that no two triangles are alike."""
    across = round((vertices / 2) ** 0.5)
    around = 2 * across
    row, column = np.divmod(np.arange(across * around), around)
    jitter = np.random.default_rng(1).uniform(-0.2, 0.2, (2, row.size))
    u, v = 2 * np.pi * (column + jitter[0]) / around, 2 * np.pi * (row + jitter[1]) / across
    reach = 1 + 0.45 * np.cos(v)
    points = np.stack([reach * np.cos(u), reach * np.sin(u), 0.45 * np.sin(v)], axis=1)
    a, b, c, d = (
        (row + j) % across * around + (column + i) % around for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    return points, np.concatenate([np.stack([a, b, c], axis=1), np.stack([a, c, d], axis=1)])


def solid_bar(across: int, along: int) -> tuple[Any, Any]:
    """The points and tetrahedra of a bar along z, 1 wide, with six to each of its cubes."""
    cells = np.indices((along + 1, across + 1, across + 1)).reshape(3, -1).T[:, ::-1]
    firsts = np.flatnonzero((cells < [across, across, along]).all(1))
    paths = [np.cumsum([0, *steps]) for steps in itertools.permutations([1, across + 1, (across + 1) ** 2])]
    return (cells - [across / 2, across / 2, 0]) / across, (firsts[:, None, None] + paths).reshape(-1, 4)


def arched(points: Any, angle: float) -> Any:
    """A bar along z, bent through this angle with its axis as long as before."""
    radius = points[:, 2].max() / angle
    turn, reach = points[:, 2] / radius, radius - points[:, 0]
    return np.stack([radius - reach * np.cos(turn), points[:, 1], reach * np.sin(turn)], 1)


def bent(points: Points, amount: float) -> Points:
    """The points twisted about x, by `amount` radians for each unit along it."""
    turned = (points[:, 1] + 1j * points[:, 2]) * np.exp(1j * amount * points[:, 0])
    return np.stack([points[:, 0], turned.real, turned.imag], axis=1)


def write_obj(path: Path, points: Points, triangles: Triangles) -> Path:
    with path.open("w") as file:
        np.savetxt(file, points, fmt="v %.9g %.9g %.9g")
        np.savetxt(file, triangles + 1, fmt="f %d %d %d")
    return path


def write_graph(path: Path, states: int, steps: int = 1) -> Points:
    """Each state has 20 transitions, with costs of 1 to 100 in `steps` to the unit. Returns their matrix."""
    random = np.random.default_rng(1)
    costs = np.zeros((states, states))
    for row in costs:
        row[random.choice(states, 20, replace=False)] = random.integers(steps, 100 * steps, 20) / steps
    transitions = [{"from": str(a), "to": str(b), "cost": costs[a, b]} for a, b in np.argwhere(costs)]
    names = [{"name": str(state)} for state in range(states)]
    path.write_text(json.dumps({"version": 1, "states": names, "transitions": transitions}))
    return costs


def bench_timing(job: str, *options: object) -> dict[str, float]:
    """One job's entry in `pliant bench` on the CPU, which checks its result against the reference."""
    command = [
        os.fspath(PLIANT),
        "bench",
        *map(str, options),
        "--job",
        job,
        "--backend",
        "cpu",
        "--json",
        "--quiet",
    ]
    timing: dict[str, float] = json.loads(subprocess.check_output(command))["timings"][0]
    return timing


def beside(peer: str, job: str, case: str, size: int, theirs: float, ours: float, **more: float) -> Row:
    """Seconds for the same work, on one thread each."""
    return {
        "peer": peer,
        "job": job,
        "case": case,
        "size": size,
        "peer_seconds": theirs,
        "seconds": ours,
        **more,
    }


@dataclass
class Cost:
    seconds: float
    peak_mebibytes: float


def measure(folder: Path, *arguments: object, program: str | Path = PLIANT) -> Cost:
    """Runs the command. GNU time reports its peak memory: a child of this process would inherit ours."""
    start = time.perf_counter()
    command = ["/usr/bin/time", "--format=%M", os.fspath(program), *map(str, arguments), "--quiet"]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return Cost(time.perf_counter() - start, int(done.stderr) / 1024)


@dataclass
class Times:
    """In seconds. `cpu` is `user` and the system's time together, over all threads."""

    wall: float
    cpu: float
    user: float


def fastest_times(folder: Path, commands: dict[str, list[str]], rounds: int = 5) -> dict[str, Times]:
    """Runs the commands in turns, each time with no file called out.* there, as replacing one costs more."""
    runs: dict[str, list[tuple[float, float, float]]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            for output in folder.glob("out.*"):
                output.unlink()
            start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run(command, cwd=folder, check=True)
            wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
            user = after.ru_utime - before.ru_utime
            runs[name].append((wall, user + after.ru_stime - before.ru_stime, user))
    return {name: Times(*min(each)) for name, each in runs.items()}
