"""Fits bones beside Dem Bones, one thread each, with the same number of bones and four weights a vertex.

An error is 1000 × the RMS of a coordinate, over half the diagonal. Pliant's time is its whole command, from
the frames in a file to the GLB; the peer's is its solve alone.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import DATA, PLIANT, Points, Row, Triangles, bent, beside, fastest_times, torus, write_obj


def solve_with_peer(rest: Points, triangles: Triangles, frames: Points, bones: int) -> dict[str, float]:
    import py_dem_bones

    solver = py_dem_bones.DemBones()
    solver.nV, solver.nB, solver.nF, solver.nS, solver.nnz = len(rest), bones, len(frames), 1, 4
    solver.fStart = np.array([0, len(frames)], np.int32)
    solver.subjectID = np.zeros(len(frames), np.int32)
    solver.u = rest.T
    solver.v = frames.transpose(0, 2, 1).reshape(-1, len(rest))
    solver.fv = triangles.tolist()
    start = time.perf_counter()
    solver.compute()
    return {"seconds": time.perf_counter() - start, "bones": solver.nB, "rms": solver.rmse()}


def read_triangles(path: Path) -> tuple[Points, Triangles]:
    rows = [line.split() for line in path.read_text().splitlines() if line.strip()]
    corners = [[int(word.split("/")[0]) - 1 for word in row[1:]] for row in rows if row[0] == "f"]
    return np.array([row[1:4] for row in rows if row[0] == "v"], float), np.array(corners)


def compare(case: str, mesh: Path, bones: int, folder: Path) -> Row:
    """The frames are in frames.npy. The peer may settle on fewer bones, and Pliant then gets as few."""
    peer = [sys.executable, __file__, str(mesh), "frames.npy", str(bones)]
    alone = {**os.environ, "OMP_NUM_THREADS": "1"}
    theirs = json.loads(subprocess.check_output(peer, cwd=folder, env=alone).splitlines()[-1])
    command = [str(PLIANT), "convert", "frames.npy", "--mesh", str(mesh), "--bones", str(theirs["bones"])]
    command += ["-o", "out.glb", "--report", "report.json", "--threads", "1", "--backend", "cpu", "--quiet"]
    seconds = fastest_times(folder, {"ours": command}, 3)["ours"].wall
    ours = json.loads((folder / "report.json").read_text())["compact"][0]
    rest = read_triangles(mesh)[0]
    unit = 2000 / 3**0.5
    return beside(
        "Dem Bones",
        "Bones",
        f"{case}, {theirs['bones']} bones",
        len(rest),
        theirs["seconds"],
        seconds,
        peer_error=unit * theirs["rms"] / float(np.linalg.norm(np.ptp(rest, axis=0))),
        error=unit * ours["rms_error"],
    )


def rows(folder: Path) -> Iterator[Row]:
    def make(*arguments: object) -> None:
        subprocess.run([PLIANT, *map(str, arguments), "-o", "frames.npy", "--quiet"], cwd=folder, check=True)

    if DATA is None:
        points, triangles = torus(5000)
        np.save(folder / "frames.npy", [bent(points, amount) for amount in np.linspace(-1, 1, 9)])
        yield compare("a twisted ring", write_obj(folder / "ring.obj", points, triangles), 16, folder)
        return
    cat, lion = (DATA / f"transfer/{name}-poses/{name}-reference.obj" for name in ("cat", "lion"))
    for case, mesh in (("the cat's poses", cat), ("the lion's poses", lion)):
        make("convert", *sorted(mesh.parent.glob("*-0?.obj")))
        yield compare(case, mesh, 25, folder)
    fox = DATA / "formats/gltf/Fox/Fox.gltf"
    make("transfer", "--source", fox, "--poses", fox, "--clip", "Run", "--target", lion)
    yield compare("the Fox's run on the lion", lion, 25, folder)


if __name__ == "__main__":
    # In a process of its own, as OpenMP reads its number of threads once.
    poses = np.load(sys.argv[2]).astype(float)
    print(json.dumps(solve_with_peer(*read_triangles(Path(sys.argv[1])), poses, int(sys.argv[3]))))
