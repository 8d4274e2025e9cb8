"""Times 1,000 mixed jobs as a batch and as a shell loop; and what Python adds to a call."""

import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import PLIANT, bench_timing, bent, torus, write_obj
from mixed_jobs import write_jobs

sys.path.insert(0, str(PLIANT.parent.parent / "package"))

import pliant


def seconds_of(folder: Path, *command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def batch_and_loop(folder: Path, vertices: int) -> dict[str, float]:
    jobs = write_jobs(folder, 1000, vertices, bad=10)
    (folder / "loop.sh").write_text("".join(shlex.join([str(PLIANT), *job["args"]]) + "\n" for job in jobs))
    loop = seconds_of(folder, "sh", "loop.sh")
    (folder / "out").rename(folder / "loop")
    (folder / "out").mkdir()
    batch, again = (seconds_of(folder, PLIANT, "batch", "jobs.jsonl") for _ in range(2))
    subprocess.run(["diff", "--recursive", "--brief", "out", "loop"], cwd=folder, check=True)
    assert len(list((folder / "out").iterdir())) == 990
    shutil.rmtree(folder)
    return {"vertices": vertices, "loop": loop, "batch": batch, "again": again}


def python_share(folder: Path) -> dict[str, float]:
    """The same one-second transfer from C++ and from Python, in turns; and the time outside the native call."""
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
    return {"native": native, "float64": wide_seconds, "float32": narrow_seconds, "empty": empty}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(python_share(Path(scratch)))
        print(batch_and_loop(Path(scratch, "day"), 1000))
