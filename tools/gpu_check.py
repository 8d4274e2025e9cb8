#!/usr/bin/env python3
"""Checks and times Pliant on this machine's GPU in nine minutes at most, and leaves one archive.

Exit status: 0 if no step failed or timed out, 1 if one did, 2 for bad usage, and 3 if there is no GPU.
"""

# `./dev gpu-check` copies this file into its folder as `run`. It may use only the standard library.

import argparse
import contextlib
import csv
import fnmatch
import importlib.util
import io
import json
import math
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent
PLIANT = FOLDER / "bin" / "pliant"

#: Nine minutes, less what it takes to stop the last step and save it.
TOTAL_SECONDS = 535.0
#: For finding out whether there is a GPU.
PROBE_SECONDS = 20.0
#: A step may take this many times its share, if the steps before it have left that much.
STRETCH = 3
#: A longer log loses its middle, so that all of them together stay within a few MiB.
LOG_BYTES = 200_000
#: Has a job compute some of its frames again on the reference.
VERIFY = ("--verify", "3")

Json = dict[str, Any]

#: Acted on only while a command is awaited. An exception from the handler could strike as a process is being
#: started, and leave it running on the GPU.
signals_received: list[int] = []


class Failed(Exception):
    status = "failed"


class TimedOut(Failed):
    status = "timed out"


class Skipped(Failed):
    status = "skipped"


@dataclass(frozen=True)
class Sizes:
    #: The mesh is a torus of this many rings, with one vertex more in each.
    rings: int
    #: Each job from file to file runs at two lengths, which tell its fixed cost from its cost for each frame.
    frames: tuple[int, int]
    creatures: int
    #: Of `pliant example people`: how many get the clips, which clips, and the bones of a compact file.
    cast: int
    clips: str
    bones: int
    #: For `pliant selftest` and `pliant bench`.
    selftest: tuple[str, ...]
    bench: tuple[str, ...]


#: 26,732 vertices, as many as the ICT head; a lake of 12 creatures has about as many.
FULL = Sizes(163, (32, 1024), 12, cast=8, clips="all", bones=40, selftest=(), bench=("--repeats", "2"))
SHORT = Sizes(9, (2, 4), 2, cast=1, clips="clap-1", bones=2, selftest=("--short",), bench=("--short",))


@dataclass
class Task:
    """What one step has to work with. Whatever it puts in `result` is saved, even if it then fails."""

    sizes: Sizes
    scratch: Path
    deadline: float
    result: Json = field(default_factory=dict)
    log: bytearray = field(default_factory=bytearray)

    def run(
        self, *words: object, output: Path | None = None, variables: dict[str, str] | None = None
    ) -> float:
        """Runs a command in the scratch folder, and returns its seconds. What it prints goes to the log."""
        command = [str(word) for word in words]
        self.log += f"$ {shlex.join(command)}\n".encode()
        # Files, unlike pipes, cannot be held open by a process that will not die.
        with tempfile.TemporaryFile() as printed, contextlib.ExitStack() as stack:
            start = time.monotonic()
            process = subprocess.Popen(
                command,
                cwd=self.scratch,
                env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=stack.enter_context(output.open("wb")) if output else printed,
                stderr=printed,
                process_group=0,
            )
            try:
                ended = wait_for(process, self.deadline)
                seconds = time.monotonic() - start
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                printed.seek(0)
                text = printed.read()
                self.log += text
        name = Path(command[0]).name
        if not ended:
            raise TimedOut(f"{name} was stopped at the step's limit")
        if status := process.wait():
            last = text.decode(errors="replace").strip().rpartition("\n")[2]
            raise Failed(f"{name} ended with {status}: {last[:500]}")
        return seconds

    def keep(self, key: str, path: Path) -> None:
        """Adds a JSON file to the result, if the command got as far as writing it."""
        with contextlib.suppress(OSError, ValueError):
            self.result[key] = json.loads(path.read_bytes())
        path.unlink(missing_ok=True)


def wait_for(process: "subprocess.Popen[bytes]", deadline: float) -> bool:
    """Whether it ended in time. `Popen.wait` naps for up to 50 ms, which would show in the timings."""
    while process.poll() is None:
        if signals_received:
            sys.exit(128 + signals_received[0])
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.001)
    return True


def toolkit_program(name: str) -> str:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    if found := shutil.which(name) or shutil.which(name, path=toolkit):
        return found
    raise Skipped(f"{name} is neither on the PATH nor in {toolkit}")


# Jobs from file to file. Each makes the inputs that are missing, so that no step depends on another.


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


# The steps.


def selftest(task: Task) -> None:
    report = task.scratch / "selftest.json"
    try:
        task.run(PLIANT, "selftest", *task.sizes.selftest, "--report", report)
    finally:
        task.keep("selftest", report)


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
    task.run(PLIANT, *job, *VERIFY, "--target", people[0])
    task.result["verify"] = json.loads(report.read_bytes())["verify"]
    task.result["whole"] = {
        "job": f"A library of clips onto {len(people)} people"
        + (f", with --bones {task.sizes.bones}" if with_bones else ""),
        "on": backend,
        "seconds": task.run(PLIANT, *job, "--target", *people),
        "stages": json.loads(report.read_bytes())["stages"],
    }


def file_to_file(job: str, backend: str, task: Task) -> None:
    """The long job is verified first, and both are then timed without the reference's share."""
    few, many = task.sizes.frames
    output, report = task.scratch / "frames.npy", task.scratch / "report.json"

    def run(frames: int, *more: object) -> Json:
        seconds = task.run(PLIANT, *FILE_JOBS[job](task, frames), "--backend", backend, "-o", output, *more)
        size = output.stat().st_size
        output.unlink()
        return {"frames": frames, "seconds": seconds, "output_bytes": size}

    task.result.update(job=job, backend=backend, runs=[])
    task.result["verified"] = run(many, *VERIFY, "--report", report)
    task.result["verify"] = json.loads(report.read_bytes()).get("verify")
    for frames in (many, few):
        task.result["runs"].append(run(frames))


def start_up(task: Task) -> None:
    """A job with next to no work: what it takes more on cuda than on cpu is CUDA's start-up and shut-down."""
    (task.scratch / "triangle.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 1\nf 1 2 3\n")
    task.run(PLIANT, "tool", "triangle.obj", "--backend", "cpu", "-o", "box.json")
    job = ("lattice", "triangle.obj", "--tool", "box.json", "-o", "triangle.npy")
    task.result["start_up"] = {
        backend: [task.run(PLIANT, *job, "--backend", backend) for _ in range(3)]
        for backend in ("cpu", "cuda")
    }


def bench(jobs: Sequence[str], task: Task) -> None:
    printed = task.scratch / "bench.json"
    first_gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    options = ("--suite", "--skip-reference", "--json", *task.sizes.bench, "--job", *jobs)
    try:
        task.run(PLIANT, "bench", *options, output=printed, variables={"CUDA_VISIBLE_DEVICES": first_gpu})
    finally:
        task.keep("bench", printed)


def sanitize(tool: str, task: Task) -> None:
    sanitizer = (toolkit_program("compute-sanitizer"), "--tool", tool, "--error-exitcode", 9)
    task.run(*sanitizer, PLIANT, "selftest", "--short", "--backend", "cuda")


def arrays(library: str, task: Task) -> None:
    emulated = library == "emulated"
    for module in ("numpy", "pytest", *([] if emulated else [library])):
        if not importlib.util.find_spec(module):
            raise Skipped(f"{sys.executable} has no {module}")
    packages = task.scratch / f"packages-{library}"
    shutil.unpack_archive(FOLDER / "python.zip", packages)
    # The module looks for its libraries beside the packages.
    (packages / "lib").symlink_to(FOLDER / "lib")
    search = os.pathsep.join(filter(None, (str(packages / "python"), os.environ.get("PYTHONPATH"))))
    variables = {"PYTHONPATH": search, **({"PLIANT_EMULATOR_DEVICES": "2"} if emulated else {})}
    task.run(
        sys.executable, "-B", "-u", FOLDER / "tests/python/device_checks.py", library, variables=variables
    )


def kernel_times(printed: str) -> list[Json]:
    """Each kernel's launches and seconds, the slowest first, from ncu's table of nanoseconds."""
    kernels: dict[str, Json] = {}
    for row in csv.DictReader(line for line in printed.splitlines() if line.startswith('"')):
        name = row["Kernel Name"]
        kernel = kernels.setdefault(name, {"kernel": name, "launches": 0, "seconds": 0.0})
        kernel["launches"] += 1
        kernel["seconds"] += 1e-9 * float(row["Metric Value"].replace(",", ""))
    return sorted(kernels.values(), key=lambda kernel: -kernel["seconds"])


def profile(job: str, task: Task) -> None:
    """Times a job's first launches, then looks into one launch of each of the three slowest kernels."""
    # By default ncu would lock the GPU's clocks, which others may depend on.
    ncu = (toolkit_program("ncu"), "--clock-control", "none", "--print-kernel-base", "function")
    if job in FILE_JOBS:
        words = [*FILE_JOBS[job](task, task.sizes.frames[1]), "-o", "frames.npy"]
    else:
        words = ["bench", *task.sizes.bench, "--job", job]
    command = (PLIANT, *words, "--backend", "cuda")

    table = task.scratch / f"{job}-kernels.csv"
    timing = ("--metrics", "gpu__time_duration.sum", "--cache-control", "none", "--launch-count", 500)
    try:
        task.run(
            *ncu,
            *timing,
            "--csv",
            "--print-units",
            "base",
            "--log-file",
            table,
            *command,
            variables={"LC_ALL": "C"},
        )
    finally:
        printed = table.read_text(errors="replace") if table.exists() else ""
        task.log += printed.encode()
    kernels = task.result["kernels"] = kernel_times(printed)
    if not kernels:
        raise Failed("ncu saw no kernel")

    slowest = "|".join(kernel["kernel"] for kernel in kernels[:3])
    sections = ("SpeedOfLight", "MemoryWorkloadAnalysis", "LaunchStats", "Occupancy", "WarpStateStats")
    chosen = [word for section in sections for word in ("--section", section)]
    task.run(*ncu, "--kernel-id", f"::regex:^({slowest})$:1", "--launch-count", 6, *chosen, *command)


@dataclass(frozen=True)
class Step:
    name: str
    #: The seconds that are kept for it, whatever the steps before it do.
    share: float
    work: Callable[[Task], None]


#: The benchmark's suite in parts, so that a slow job loses only its own part.
SUITE = {
    "rigid-transfer": (25, ["rigid-transfer"]),
    "transfer": (15, ["transfer", "body", "body-contact"]),
    "lattices": (25, ["lattice", "moving-lattice", "curved-lattice"]),
    "creatures": (15, ["lake", "new-creature"]),
    "matching": (10, ["matching"]),
    "states": (15, ["routes", "crowd", "plain-crowd", "crowd-poses"]),
    "arap": (20, ["arap"]),
    "skins": (10, ["skin", "bones", "playback", "retarget", "contact"]),
    "gradients": (10, ["transfer-gradient", "lattice-gradient"]),
    "cholesky": (5, ["cholesky", "matrices"]),
    "cg": (30, ["rigid-transfer-cg"]),
}


def steps(emulated: bool) -> Iterator[Step]:
    """The most important first."""
    yield Step("selftest", 20, selftest)
    for job, share, with_bones in (("cast", 5, False), ("cast-bones", 10, True)):
        for backend in ("cuda", "cpu"):
            yield Step(f"{job}-{backend}", share, partial(cast, with_bones, backend))
    for job, share in (("transfer", 15), ("lattice", 5), ("creature", 5)):
        for backend in ("cuda", "cpu"):
            yield Step(f"{job}-{backend}", share, partial(file_to_file, job, backend))
    yield Step("start-up", 5, start_up)
    for name, (share, jobs) in SUITE.items():
        yield Step(f"bench-{name}", share, partial(bench, jobs))
    for tool, share in (("memcheck", 20), ("racecheck", 60), ("initcheck", 15), ("synccheck", 15)):
        yield Step(tool, share, partial(sanitize, tool))
    for library in ("emulated",) if emulated else ("torch", "cupy"):
        yield Step(f"arrays-{library}", 25, partial(arrays, library))
    for job, share in (("transfer", 20), ("lattice", 12), ("creature", 12), ("matching", 12), ("routes", 12)):
        yield Step(f"profile-{job}", share, partial(profile, job))


def limit_of(step: Step, later: Sequence[Step], left: float, asked: float | None) -> float:
    """A step never takes the later ones' shares, unless a limit was asked for."""
    if asked is not None:
        return min(asked, left)
    return min(STRETCH * step.share, max(left - sum(each.share for each in later), step.share), left)


class Archive:
    """results.json and a log for each step. It is replaced whole, so a kill never leaves half of one."""

    def __init__(self, path: Path, results: Json) -> None:
        self.path = path
        self.results = results
        self.logs: dict[str, bytes] = {}

    def add_log(self, name: str, log: bytes) -> None:
        if len(log) > LOG_BYTES:
            log = log[: LOG_BYTES // 2] + b"\n[...]\n" + log[-LOG_BYTES // 2 :]
        self.logs[f"logs/{name}.txt"] = log

    def save(self) -> None:
        unfinished = self.path.with_name(self.path.name + ".part")
        with tarfile.open(unfinished, "w:gz") as tar:
            for name, content in {
                "results.json": json.dumps(self.results, indent=1).encode(),
                **self.logs,
            }.items():
                member = tarfile.TarInfo(name)
                member.size, member.mtime = len(content), int(time.time())
                tar.addfile(member, io.BytesIO(content))
        unfinished.replace(self.path)


def describe_machine(task: Task) -> Json:
    """Raises `Failed`, with the reason, if there is no GPU to check."""
    printed = task.scratch / "machine.json"
    task.run(PLIANT, "bench", "--short", "--job", "new-creature", "--json", output=printed)
    machine = json.loads(printed.read_bytes())
    gpus = [device for device in machine["devices"] if device["backend"] == "cuda"]
    if not any(gpu["available"] for gpu in gpus):
        raise Failed(gpus[0]["description"])
    return {
        **{key: machine[key] for key in ("commit", "driver", "devices")},
        "emulated": gpus[0]["emulated"],
        "python": sys.version.split()[0],
    }


def carry_out(step: Step, task: Task) -> Json:
    start = time.monotonic()
    status, reason = "passed", ""
    try:
        step.work(task)
    except Failed as failure:
        status, reason = failure.status, str(failure)
    except Exception as error:  # A full disk, or a tool that prints something new, also loses only this step.
        status, reason = Failed.status, f"{type(error).__name__}: {error}"
    return {"status": status, "reason": reason, "seconds": time.monotonic() - start, **task.result}


def parse_options() -> argparse.Namespace:
    names = sorted({step.name for emulated in (False, True) for step in steps(emulated)})

    def pattern(text: str) -> str:
        if not fnmatch.filter(names, text):
            raise argparse.ArgumentTypeError(f"no step is named {text}; there are {', '.join(names)}")
        return text

    def limit(text: str) -> tuple[str, float]:
        name, _, seconds = text.partition("=")
        if not float(seconds) > 0:
            raise ValueError(text)
        return pattern(name), float(seconds)

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-o", "--output", type=Path, default=Path("gpu-check.tar.gz"), help="the archive (%(default)s)")
    add("--only", nargs="+", type=pattern, default=["*"], metavar="STEP", help="such as selftest 'bench-*'")
    add("--limit", nargs="+", type=limit, default=[], metavar="STEP=SECONDS", help="other time limits")
    add("--short", action="store_true", help="tiny sizes, which show only that each step works")
    options = parser.parse_args()
    if options.output.is_dir() or not os.access(options.output.parent, os.W_OK):
        parser.error(f"{options.output}: cannot be written")
    return options


def check(options: argparse.Namespace, scratch: Path) -> int:
    start = time.monotonic()
    sizes = SHORT if options.short else FULL
    try:
        machine = describe_machine(Task(sizes, scratch, start + PROBE_SECONDS))
    except (Failed, OSError) as reason:
        print(f"gpu-check: no GPU can be used: {reason}", file=sys.stderr)
        return 3

    chosen = [s for s in steps(machine["emulated"]) if any(fnmatch.fnmatch(s.name, p) for p in options.only)]
    entries: list[Json] = [{"name": step.name, "status": "not run"} for step in chosen]
    archive = Archive(options.output, {"version": 1, **machine, "short": options.short, "steps": entries})
    for index, (step, entry) in enumerate(zip(chosen, entries, strict=True)):
        asked = next((seconds for name, seconds in options.limit if fnmatch.fnmatch(step.name, name)), None)
        limit = limit_of(step, chosen[index + 1 :], start + TOTAL_SECONDS - time.monotonic(), asked)
        if limit <= 0:
            break
        task = Task(sizes, scratch, time.monotonic() + limit)
        entry.update(status="interrupted", limit=limit)
        archive.save()
        try:
            entry.update(carry_out(step, task))
        finally:
            archive.add_log(step.name, bytes(task.log))
            archive.save()
        print(f"{entry['status']:<10}{step.name:<22}{entry['seconds']:6.1f} s  {entry['reason']}", flush=True)
    archive.save()
    print(f"wrote {options.output} after {time.monotonic() - start:.0f} s")
    return 0 if all(entry["status"] in ("passed", Skipped.status) for entry in entries) else 1


def main() -> int:
    options = parse_options()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals_received.append(received))
    with tempfile.TemporaryDirectory(prefix="gpu-check-", ignore_cleanup_errors=True) as scratch:
        return check(options, Path(scratch))


if __name__ == "__main__":
    sys.exit(main())
