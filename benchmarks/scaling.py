"""Measures how the solvers grow with the mesh, and how memory grows with the number of frames."""

import json
import tempfile
from pathlib import Path

import numpy as np
from common import bent, measure, torus, write_obj


def solvers(folder: Path) -> None:
    print("| Vertices | Solver | Whole command, s | Peak, MiB | CG iterations a solve | From Cholesky |")
    print("|---|---|---|---|---|---|")
    for vertices in (100_000, 1_000_000):
        points, triangles = torus(vertices)
        rest = write_obj(folder / "rest.obj", points, triangles)
        np.save(folder / "pose.npy", bent(points, 0.7))
        for solver in ("cholesky", "cg"):
            cost = measure(
                *("transfer", "--source", rest, "--target", rest, "--poses", folder / "pose.npy"),
                *(
                    "--backend",
                    "cpu",
                    "--rigidity",
                    1,
                    "--iterations",
                    5,
                    "--tolerance",
                    0,
                    "--solver",
                    solver,
                ),
                *("--report", folder / "report.json", "-o", folder / f"{solver}.npy"),
            )
            row = f"| {len(points):,} | {solver} | {cost.seconds:.1f} | {cost.peak_mebibytes:.0f} |"
            if solver == "cholesky":
                print(row, "| |", flush=True)
                continue
            solve = json.loads((folder / "report.json").read_text())["solves"][0]
            apart = np.linalg.norm(
                np.load(folder / "cg.npy") - np.load(folder / "cholesky.npy"), axis=2
            ).max()
            diagonal = np.linalg.norm(np.ptp(points, axis=0))
            print(
                row,
                f"{solve['cg_iterations'] / solve['iterations']:.1f} | {apart / diagonal:.0e} |",
                flush=True,
            )


def streaming(folder: Path) -> None:
    print("\n| Command | Peak for 500 frames, MiB | For 5,000, MiB |\n|---|---|---|")
    points, triangles = torus(10_000)
    rest = write_obj(folder / "rest.obj", points, triangles)
    transfer = ("transfer", "--source", rest, "--target", rest, "--rigidity", 1, "--iterations", 3, "--poses")
    commands = {
        "transfer to .npy": (transfer, "out.npy"),
        "transfer to .glb": (transfer, "out.glb"),
        "convert to .pc2": (("convert",), "out.pc2"),
    }
    for frames in (500, 5_000):
        poses = np.lib.format.open_memmap(
            folder / f"{frames}.npy", "w+", np.float32, (frames, len(points), 3)
        )
        for frame in range(frames):
            poses[frame] = bent(points, np.sin(frame))
        poses.flush()
    for name, (command, output) in commands.items():
        common = ("--backend", "cpu", "--memory", "48M", "-o", folder / output)
        peaks = [measure(*command, folder / f"{n}.npy", *common).peak_mebibytes for n in (500, 5_000)]
        print(f"| {name} | {peaks[0]:.0f} | {peaks[1]:.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        solvers(Path(scratch))
        streaming(Path(scratch))
