"""Times 1,000 mixed jobs as a batch and as a shell loop; and what Python adds to a call."""

import shlex
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pliant
from common import PLIANT, Row, bench_timing, bent, torus, write_obj
from mixed_jobs import write_jobs


def seconds_of(folder: Path, *command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def batch_and_loop(folder: Path) -> Iterator[Row]:
    jobs = write_jobs(folder, 1000, 1000, bad=10)
    (folder / "loop.sh").write_text("".join(shlex.join([str(PLIANT), *job["args"]]) + "\n" for job in jobs))
    loop = seconds_of(folder, "sh", "loop.sh")
    (folder / "out").rename(folder / "loop")
    (folder / "out").mkdir()
    batch, again = (seconds_of(folder, PLIANT, "batch", "jobs.jsonl") for _ in range(2))
    subprocess.run(["diff", "--recursive", "--brief", "out", "loop"], cwd=folder, check=True)
    assert len(list((folder / "out").iterdir())) == 990

    yield {"loop": loop, "batch": batch, "again": again}


def python_share(folder: Path) -> Iterator[Row]:
    """The same one-second transfer from C++ and from Python, in turns; and a call with no frames."""
    points, triangles = torus(5000)
    mesh = pliant.Mesh(points, triangles)
    transfer = pliant.Transfer(
        mesh,
        mesh.with_positions(points * [1, 1.25, 1]),
        rigidity=1,
        iterations=10,
        tolerance=0,
        solver="cholesky",
    )
    path = write_obj(folder / "rest.obj", points, triangles)
    frames = round(bench_timing("rigid-transfer", "--mesh", path)["frames_per_second"])
    poses = np.stack([bent(points, np.sin(frame)) for frame in range(frames)])
    out = transfer.apply(poses, backend="cpu")

    def call(given: np.ndarray[tuple[int, ...], np.dtype[np.floating]], into: object) -> float:
        start = time.perf_counter()
        transfer.apply(given, out=into, backend="cpu")
        return time.perf_counter() - start

    narrow, narrow_out = poses.astype(np.float32), out.astype(np.float32)
    rounds = [
        [
            bench_timing("rigid-transfer", "--mesh", path, "--frames", frames)["seconds"],
            min(call(poses, out) for _ in range(3)),
            min(call(narrow, narrow_out) for _ in range(3)),
        ]
        for _ in range(4)
    ]
    native, wide_seconds, narrow_seconds = np.min(rounds, axis=0)
    empty = min(call(poses[:0], out[:0]) for _ in range(100))
    yield {"native": native, "float64": wide_seconds, "float32": narrow_seconds, "empty": empty}
