"""Times facet matching beside SciPy's linear_sum_assignment, one thread each; then the largest morphs.

SciPy's result is exact, and Pliant's is not. SciPy is not charged for its cost matrix.
"""

import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from common import Points, bent, measure, torus, write_obj
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

ROUNDS = 5


def read_obj(path: Path) -> tuple[Points, list[list[int]]]:
    rows = [line.split() for line in path.read_text().splitlines() if line.strip()]
    faces = [[int(corner.split("/")[0]) - 1 for corner in row[1:]] for row in rows if row[0] == "f"]
    return np.array([row[1:4] for row in rows if row[0] == "v"], float), faces


def centroids(path: Path) -> Points:
    points, faces = read_obj(path)
    centres: Points = np.array([points[face].mean(0) for face in faces])
    centres -= centres.mean(0)
    return centres / float(np.linalg.norm(centres, axis=1).max())


def compare(name: str, a: Path, b: Path, folder: Path) -> None:
    costs = cdist(centroids(a), centroids(b))
    start = time.perf_counter()
    optimum = costs[linear_sum_assignment(costs)].sum()
    peer = time.perf_counter() - start
    seconds = []
    for _ in range(ROUNDS):
        measure(
            "morph",
            a,
            b,
            "--frames",
            1,
            "--threads",
            1,
            "--backend",
            "cpu",
            "-o",
            folder / "out.npy",
            "--matching",
            folder / "m.npy",
            "--report",
            folder / "r.json",
        )
        seconds.append(json.loads((folder / "r.json").read_text())["matching_seconds"])
    main = np.load(folder / "m.npy")
    gap = costs[main, np.arange(len(main))].sum() / optimum - 1
    facets = f"{costs.shape[0]:,} → {costs.shape[1]:,}"
    print(
        f"| {name} | {facets} | {peer:.1f} | {min(seconds):.3f} | {peer / min(seconds):.0f}× | {gap:.2%} |",
        flush=True,
    )


def main() -> None:
    print("| Pair | Facets | SciPy, s | Pliant, s | Ratio | Above the optimum |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        points, triangles = torus(1500)
        compare(
            "torus → twisted",
            write_obj(folder / "a.obj", points, triangles),
            write_obj(folder / "b.obj", bent(points, 1), triangles),
            folder,
        )
        if not (root := os.environ.get("PLIANT_TEST_DATA")):
            return
        lion, koala = Path(root, "transfer/lion-poses/lion-reference.obj"), Path(root, "meshes/koala.obj")
        compare("cat → lion", Path(root, "transfer/cat-poses/cat-reference.obj"), lion, folder)
        compare(
            "penguin → spot",
            Path(root, "meshes/penguin.obj"),
            Path(root, "meshes/spot_triangulated.obj"),
            folder,
        )

        print("\n| Whole command, 25 frames, one thread | Seconds | Peak, MiB |\n|---|---|---|")
        points, faces = read_obj(koala)
        twisted = write_obj(
            folder / "twisted.obj", bent(points, 1.5 / float(np.ptp(points[:, 0]))), np.array(faces)
        )
        for label, target in (("koala → lion", lion), ("koala → twisted koala", twisted)):
            cost = measure(
                "morph", koala, target, "--threads", 1, "--backend", "cpu", "-o", folder / "out.npy"
            )
            print(f"| {label} | {cost.seconds:.1f} | {cost.peak_mebibytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
