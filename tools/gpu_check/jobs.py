"""Whole jobs. Each makes the inputs that are missing, so that no step depends on another."""

import json
import math

from gpu_check.task import PLIANT, Task

#: Has a job compute some of its frames again on the reference.
VERIFY = ("--verify", "3")


def torus(task: Task, name: str, lumps: float) -> str:
    rings = task.sizes.rings
    around = rings + 1
    lines = []
    for i in range(rings):
        for j in range(around):
            u, v = math.tau * i / rings, math.tau * j / around
            radius = 0.35 * (1 + lumps * math.sin(3 * u) * math.cos(2 * v))
            reach = 1 + radius * math.cos(v)
            lines.append(f"v {reach * math.cos(u):.6f} {reach * math.sin(u):.6f} {radius * math.sin(v):.6f}")
    for i in range(rings):
        for j in range(around):
            quad = ((i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1))
            lines.append("f " + " ".join(str(a % rings * around + b % around + 1) for a, b in quad))
    (task.scratch / name).write_text("\n".join(lines) + "\n")
    return name


def lattice_job(task: Task, frames: int) -> list[object]:
    moves = [
        [i, j, k, 0, 0.3 * math.sin(0.5 * i), 0.1 * (i - 3.5) * (j - 3.5) / 3.5]
        for i in range(8)
        for j in range(8)
        for k in range(8)
    ]
    box = {"min": [-1.6, -1.6, -0.6], "max": [1.6, 1.6, 0.6]}
    tool = {"version": 1, "size": [8, 8, 8], "box": box, "moves": moves}
    (task.scratch / "tool.json").write_text(json.dumps(tool))
    return ["lattice", torus(task, "source.obj", 0.1), "--tool", "tool.json", "--frames", frames]


def transfer_job(task: Task, frames: int) -> list[object]:
    poses = f"poses-{frames}.npy"
    if not (task.scratch / poses).exists():
        task.run(PLIANT, *lattice_job(task, frames), "--backend", "cpu", "-o", poses)
    meshes = ("--source", "source.obj", "--target", torus(task, "target.obj", 0.3))
    return ["transfer", *meshes, "--poses", poses, "--rigidity", 1]


def creature_job(task: Task, frames: int) -> list[object]:
    if not (task.scratch / "fish.csv").exists():
        task.run(PLIANT, "example", "creatures", "-o", ".")
    return ["creature", "fish.csv", "--count", task.sizes.creatures, "--frames", frames]


FILE_JOBS = {"transfer": transfer_job, "lattice": lattice_job, "creature": creature_job}


def cast(with_bones: bool, backend: str, task: Task) -> None:
    """A library of clips onto a cast of bare people. It is verified on one, and then timed by stage."""
    if not (task.scratch / "dancer.glb").exists():
        task.run(PLIANT, "example", "people", "-o", ".")
    people = [f"person-{number + 1}.obj" for number in range(task.sizes.cast)]
    report = task.scratch / "report.json"
    job: list[object] = [
        "transfer",
        "--poses",
        "dancer.glb",
        "--clip",
        task.sizes.clips,
        "-o",
        "{target}.glb",
    ]
    job += ["--backend", backend, "--report", report, *(("--bones", task.sizes.bones) if with_bones else ())]
    if backend != "auto":
        task.run(PLIANT, *job, *VERIFY, "--target", people[0])
        task.result["verify"] = json.loads(report.read_bytes())["verify"]
    task.result["whole"] = {
        "job": f"A library of clips onto {len(people)} people"
        + (f", with --bones {task.sizes.bones}" if with_bones else ""),
        "on": backend,
        "seconds": task.fastest(PLIANT, *job, "--target", *people),
        "stages": json.loads(report.read_bytes())["stages"],
    }


def file_to_file(job: str, backend: str, task: Task) -> None:
    """The long job is verified first, and both are then timed without the reference's share."""
    few, many = task.sizes.frames
    output, report = task.scratch / "frames.npy", task.scratch / "report.json"

    def command(frames: int) -> list[object]:
        return [PLIANT, *FILE_JOBS[job](task, frames), "--backend", backend, "-o", output]

    task.result.update(job=job, backend=backend, runs=[])
    if backend != "auto":
        task.run(*command(many), *VERIFY, "--report", report)
        task.result["verify"] = json.loads(report.read_bytes()).get("verify")
    for frames in (many, few):
        seconds = task.fastest(*command(frames), written=output)
        task.result["runs"].append(
            {"frames": frames, "seconds": seconds, "output_bytes": output.stat().st_size}
        )


def start_up(task: Task) -> None:
    """A job with next to no work: what it takes more on cuda than on cpu is CUDA's start-up and shut-down."""
    (task.scratch / "triangle.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 1\nf 1 2 3\n")
    task.run(PLIANT, "tool", "triangle.obj", "--backend", "cpu", "-o", "box.json")
    job = ("lattice", "triangle.obj", "--tool", "box.json", "-o", "triangle.npy")
    task.result["start_up"] = {
        backend: [task.run(PLIANT, *job, "--backend", backend) for _ in range(3)]
        for backend in ("cpu", "cuda")
    }
