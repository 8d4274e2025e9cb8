"""A studio's day of small jobs, on generated assets that they share."""

import json
import subprocess
from pathlib import Path

import numpy as np
from common import PLIANT, bent, torus, write_obj

ROOT = Path(__file__).resolve().parent.parent
Job = dict[str, str | list[str]]


def write_assets(folder: Path, vertices: int) -> None:
    """Six meshes in three pairs, with their markers and poses; three tools, a drawing, and handles."""
    for pair in range(3):
        points, triangles = torus(vertices + 200 * pair)
        other, faces = torus(vertices + 200 * pair + 100)
        write_obj(folder / f"source{pair}.obj", points, triangles)
        write_obj(folder / f"target{pair}.obj", other * [1.2, 1, 0.8], faces)
        chosen = np.arange(12) * (len(points) // 12 + 1) % len(points)
        nearest = np.linalg.norm(points[chosen, None] - other, axis=2).argmin(1)
        np.savetxt(folder / f"markers{pair}.txt", np.stack([chosen, nearest], 1), "%d")
        for take in range(8):
            np.save(
                folder / f"take{pair}-{take}.npy",
                [bent(points, 0.1 * take + 0.03 * f) for f in range(3 + take)],
            )
        rest = np.indices((4, 4, 4))[::-1].reshape(3, -1).T * 1.3 - 1.95
        tool = {
            "version": 1,
            "size": [4] * 3,
            "rest": rest.tolist(),
            "deformed": bent(rest, 0.1 + 0.1 * pair).tolist(),
        }
        (folder / f"tool{pair}.json").write_text(json.dumps(tool))
    for lift in range(8):
        (folder / f"handles{lift}.txt").write_text(f"0\n1\n2\n{vertices // 2} 0 {0.1 * lift} 0.5\n")
    subprocess.run([PLIANT, "example", "creatures", "-o", folder, "-q"], check=True)


def arguments_of(number: int) -> str:
    pair, take = number % 3, number // 10 % 8
    meshes = f"--source source{pair}.obj --target target{pair}.obj --markers markers{pair}.txt"
    transfer = f"transfer {meshes} --poses take{pair}-{take}.npy"
    motion = f"--frames {2 + take} --strength 0.{number % 4 + 5}"
    lattice = f"lattice target{pair}.obj --tool tool{take % 3}.json {motion}"
    return [
        *[transfer] * 2,
        f"{transfer} --rigidity 0.5 --iterations 10",
        *[lattice] * 3,
        f"arap source{pair}.obj --handles handles{take}.txt --iterations 10",
        f"morph source{pair}.obj target{pair}.obj --frames {2 + take}",
        f"creature fish.csv --frames {2 + take} --speed 0.{take + 1}",
        f"play {ROOT}/data/states/character.json sit --fps 2"
        if take % 2
        else f"convert take{pair}-{take}.npy",
    ][number % 10]


def write_jobs(folder: Path, count: int, vertices: int, bad: int = 0) -> list[Job]:
    """Leaves jobs.jsonl and an empty out/. The ids of the jobs that must fail start with "bad"."""
    (folder / "out").mkdir(parents=True)
    write_assets(folder, vertices)
    (folder / "broken.obj").write_text("v 0 0 0\nv 1 0 0\nf 1 2 9\n")
    faults = [
        "lattice missing.obj --tool tool0.json",
        "lattice broken.obj --tool tool0.json",
        "transfer --source source0.obj --target target0.obj --markers markers0.txt --poses take1-0.npy",
        "morph source0.obj target0.obj --frames none",
        "arap source0.obj --handles markers0.txt",
    ]
    jobs: list[Job] = []
    for number in range(count):
        faulty = bad > 0 and number % (count // bad) == 3
        words = faults[number // (count // bad) % len(faults)] if faulty else arguments_of(number)
        output = f"out/{number}.{('npy', 'glb', 'pc2')[number % 7 % 3]}"
        jobs.append({"id": f"{'bad' if faulty else 'job'}-{number}", "args": [*words.split(), "-o", output]})
    (folder / "jobs.jsonl").write_text("".join(json.dumps(job) + "\n" for job in jobs))
    return jobs
