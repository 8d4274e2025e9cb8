"""What whole commands cost from file to file: beside a plain copy, their own kernels, and an earlier build.

PLIANT_BASELINE may name the command of another build, which is then timed in turns with this one.
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import DATA, PLIANT, Row, Times, bench_timing, bent, fastest_times, torus, write_obj

FRAMES = 1024
LAKE = 2000
LAKE_FRAMES = 42


def write_head(folder: Path) -> str:
    """Writes source.obj, target.obj and poses.npy, and says what they are."""
    if DATA is None:
        rest, triangles = torus(26_719)
        write_obj(folder / "source.obj", rest, triangles)
        write_obj(folder / "target.obj", rest * [1, 1.2, 1], triangles)
        shapes, name = np.stack([bent(rest, amount) for amount in (0.2, 0.5, -0.3)]), "a torus"
    else:
        faces = DATA / "faces" / "ict"
        (folder / "source.obj").symlink_to(faces / "generic_neutral_mesh.obj")
        (folder / "target.obj").symlink_to(faces / "identity000.obj")
        expressions = [faces / f"{name}.obj" for name in ("jawOpen", "mouthSmile_L", "eyeBlink_L")]
        subprocess.run(
            [PLIANT, "convert", "source.obj", *expressions, "-qo", "shapes.npy"], cwd=folder, check=True
        )
        all_shapes = np.load(folder / "shapes.npy")
        rest, shapes, name = all_shapes[0], all_shapes[1:], "the ICT head"
    weights = np.sin(np.arange(FRAMES)[:, None] * [0.05, 0.083, 0.13]) ** 2
    np.save(
        folder / "poses.npy",
        rest.astype(np.float32)
        + np.tensordot(weights.astype(np.float32), (shapes - rest).astype(np.float32), 1),
    )
    return f"{FRAMES} frames of {name}"


def timed(folder: Path, job: str, case: str, command: str, **peers: list[str]) -> Row:
    """On two threads, once the result has passed its verification."""
    words = [*command.split(), "--threads", "2", "--backend", "cpu", "--quiet"]
    subprocess.run([PLIANT, *words, "--verify"], cwd=folder, check=True)
    commands = {"ours": [os.fspath(PLIANT), *words], **peers}
    if baseline := os.environ.get("PLIANT_BASELINE"):
        commands["baseline"] = [baseline, *words]
    times = fastest_times(folder, commands)
    return {"job": job, "case": case, **{name: vars(each) for name, each in times.items()}}


def rows(folder: Path) -> Iterator[Row]:
    head = write_head(folder)
    subprocess.run([PLIANT, "convert", "poses.npy", "-qo", "check.pc2"], cwd=folder, check=True)
    np.testing.assert_array_equal(
        np.memmap(folder / "check.pc2", np.float32, "r", 32), np.load(folder / "poses.npy", "r").ravel()
    )
    (folder / "check.pc2").unlink()
    copy = ["dd", "if=poses.npy", "of=out.bin", "bs=1M", "status=none"]
    yield timed(folder, "convert to .pc2", head, "convert poses.npy -o out.pc2", plain=copy)
    transfer = "transfer --source source.obj --target target.obj --poses poses.npy"
    for output in ("npy", "glb"):
        yield timed(folder, f"transfer to .{output}", head, f"{transfer} -o out.{output}")

    np.save(folder / "points.npy", torus(1_000_000)[0])
    tool = ["tool", "points.npy", "--size", "8", "8", "8", "--margin", "0.1", "-qo", "tool.json"]
    subprocess.run([PLIANT, *tool], cwd=folder, check=True)
    yield timed(
        folder,
        "lattice",
        "100 frames of a million points",
        "lattice points.npy --tool tool.json --frames 100 -o out.npy",
    )

    subprocess.run([PLIANT, "example", "creatures", "-qo", "."], cwd=folder, check=True)
    # Stocking the lake is timed apart, as the rate in memory leaves it out too.
    lake = f"creature fish.csv --count {LAKE} --seed 1 --fps 60 -o out.npy --frames"
    row = timed(folder, "creature", f"{LAKE_FRAMES} frames of {LAKE} creatures", f"{lake} {LAKE_FRAMES}")
    start = Times(**timed(folder, "", "", f"{lake} 2")["ours"])
    row["frames_per_second"] = (LAKE_FRAMES - 2) / (row["ours"]["wall"] - start.wall)
    row["frames_per_user_second"] = (LAKE_FRAMES - 2) / (row["ours"]["user"] - start.user)
    row["in_memory"] = [
        bench_timing("lake", "--creatures", LAKE, "--threads", n)["frames_per_second"] for n in (1, 2)
    ]
    yield row
