"""The steps, and the seconds that are kept for each."""

import csv
import importlib.util
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gpu_check.jobs import FILE_JOBS, cast, file_to_file, start_up
from gpu_check.task import FOLDER, PLIANT, Failed, Json, Skipped, Task

BACKENDS = ("cuda", "cpu", "auto")


def toolkit_program(name: str) -> str:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    if found := shutil.which(name) or shutil.which(name, path=toolkit):
        return found
    raise Skipped(f"{name} is neither on the PATH nor in {toolkit}")


def selftest(task: Task) -> None:
    report = task.scratch / "selftest.json"
    try:
        task.run(PLIANT, "selftest", *task.sizes.selftest, "--report", report)
    finally:
        task.keep("selftest", report)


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
    # ncu 2025.3 crashes when several threads make and launch graphs at once.
    command = (PLIANT, *words, "--backend", "cuda", "--threads", 1)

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
    "rigid-transfer": (52, ["rigid-transfer"]),
    "transfer": (42, ["transfer", "body", "body-contact"]),
    "lattices": (20, ["lattice", "moving-lattice", "curved-lattice"]),
    "creatures": (10, ["lake", "new-creature"]),
    "matching": (4, ["matching"]),
    "states": (13, ["routes", "crowd", "plain-crowd", "crowd-poses"]),
    "arap": (38, ["arap"]),
    "skins": (26, ["skin", "bones", "playback", "retarget", "contact"]),
    "gradients": (26, ["transfer-gradient", "lattice-gradient"]),
    "cholesky": (11, ["cholesky", "matrices"]),
    "cg": (29, ["rigid-transfer-cg"]),
}


def steps(emulated: bool) -> Iterator[Step]:
    """The most important first."""
    yield Step("selftest", 10, selftest)
    for job, share, with_bones in (("cast", 4, False), ("cast-bones", 8, True)):
        for backend in BACKENDS:
            yield Step(f"{job}-{backend}", share, partial(cast, with_bones, backend))
    for job, share in (("transfer", 7), ("lattice", 3), ("creature", 2)):
        for backend in BACKENDS:
            yield Step(f"{job}-{backend}", share, partial(file_to_file, job, backend))
    yield Step("start-up", 2, start_up)
    for name, (share, jobs) in SUITE.items():
        yield Step(f"bench-{name}", share, partial(bench, jobs))
    for tool, share in (("memcheck", 7), ("racecheck", 45), ("initcheck", 5), ("synccheck", 4)):
        yield Step(tool, share, partial(sanitize, tool))
    for library in ("emulated",) if emulated else ("torch", "cupy"):
        yield Step(f"arrays-{library}", 26, partial(arrays, library))
    for job, share in (("transfer", 11), ("lattice", 7), ("creature", 11), ("matching", 8), ("routes", 10)):
        yield Step(f"profile-{job}", share, partial(profile, job))
