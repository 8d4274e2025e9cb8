"""The folder of `./dev gpu-check`, packed from the emulator, with stand-ins for NVIDIA's tools."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path
from typing import Any

import pytest
from gpu_check import main
from gpu_check.steps import steps as all_steps
from report import render
from run import read_run
from support import EMULATED, PLIANT, ROOT, run, wait_for

pytestmark = pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA Toolkit")

#: Outside the checkout, unlike that of its virtual environment.
PYTHON = Path(sys.executable).resolve()

# The tool that HANG names never ends, and has a child that does not either.
SANITIZER = """#!/bin/sh
if [ "$2" = "$HANG" ]; then
  trap 'echo asked to stop' TERM
  sleep 1000 &
  echo $! >"$HANG_PID.part" && mv "$HANG_PID.part" "$HANG_PID"
  wait
fi
shift 4
exec "$@"
"""

# Like ncu 2025.3, it does not survive a command with several threads.
NCU = """#!/bin/sh
case "$*" in *" --threads 1") ;; *) exit 11 ;; esac
while [ "${1##*/}" != pliant ]; do
  if [ "$1" = --log-file ]; then cat >"$2" <<'END'
==PROF== Connected to process 1
"ID","Process ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"
"0","1","quick","Command line profiler metrics","gpu__time_duration.sum","ns","1,500"
"1","1","slow","Command line profiler metrics","gpu__time_duration.sum","ns","1,000"
"2","1","slow","Command line profiler metrics","gpu__time_duration.sum","ns","1,000"
END
  fi
  shift
done
exec "$@"
"""


def pack(binary: Path, packages: str, parent: Path) -> Path:
    """Returns the script, in a folder that has been moved since it was packed."""
    run(binary, ROOT / "build" / packages, parent / "packed", program=ROOT / "tools" / "pack_gpu_check")
    return Path(shutil.move(parent / "packed", parent / "moved away")) / "run"


@pytest.fixture(scope="module")
def script(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return pack(EMULATED, "emulated-package", tmp_path_factory.mktemp("folder"))


@pytest.fixture
def environment(tmp_path: Path) -> dict[str, str]:
    tools = tmp_path / "tools"
    tools.mkdir()
    for name, text in (("compute-sanitizer", SANITIZER), ("ncu", NCU)):
        (tools / name).write_text(text)
        (tools / name).chmod(0o755)
    (tools / "python3").symlink_to(PYTHON)
    return {"PATH": f"{tools}:/usr/bin:/bin", "HANG_PID": str(tmp_path / "pid"), "TMPDIR": str(tmp_path)}


def steps_of(archive: str = "gpu-check.tar.gz") -> dict[str, Any]:
    with tarfile.open(archive) as tar:
        return {step["name"]: step for step in json.load(tar.extractfile("results.json"))["steps"]}


def statuses(archive: str = "gpu-check.tar.gz") -> list[tuple[str, str]]:
    return [(name, step["status"]) for name, step in steps_of(archive).items()]


def has_ended(pid: str) -> bool:
    try:
        return Path("/proc", pid, "stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


#: Leaves a step's outcome to what it does, however busy this machine is.
UNHURRIED = "*=300"


def test_every_step_passes_and_the_report_takes_the_archive(
    script: Path, environment: dict[str, str]
) -> None:
    environment["PYTHONPATH"] = sysconfig.get_path("purelib")
    run("--short", "--limit", UNHURRIED, "-o", "there.tar.gz", program=script, env=environment)
    assert statuses("there.tar.gz") == [(step.name, "passed") for step in all_steps(emulated=True)]
    steps = steps_of("there.tar.gz")
    assert [(k["kernel"], k["launches"]) for k in steps["profile-transfer"]["kernels"]] == [
        ("slow", 2),
        ("quick", 1),
    ]
    assert steps["profile-transfer"]["kernels"][0]["seconds"] == pytest.approx(2e-6)

    verified = [bool(step.get("verify")) for step in steps.values() if "runs" in step]
    assert verified == [True, True, False] * 3

    on_gpu = {s["name"] for s in steps["cast-bones-cuda"]["whole"]["stages"] if s["backend"] == "cuda"}
    assert on_gpu == {"compute", "fit bones"}

    merged = read_run(Path("there.tar.gz"))
    every_job = {timing["job"] for timing in json.loads(run("bench", "--short", "--json").stdout)["timings"]}
    assert {timing["job"] for timing in merged["timings"]} == every_job

    run(
        ROOT / "benchmarks/run.py",
        "--only",
        "--merge",
        "there.tar.gz",
        "--output",
        ".",
        program=sys.executable,
    )
    page = Path("report.html").read_text()
    assert "<td>racecheck</td><td>passed</td>" in page
    assert "No GPU took part in this run" in page
    timed = ("Whole jobs", "From file to file", "Starting and ending CUDA", "The slowest kernels")
    assert not any(text in page for text in (*timed, "cuda:0"))
    assert all(text in render({"merged": [{**merged, "emulated": False, "timings": []}]}) for text in timed)

    Path("cut.tar.gz").write_bytes(Path("there.tar.gz").read_bytes()[:2000])
    with pytest.raises(SystemExit, match="this is not what"):
        read_run(Path("cut.tar.gz"))


def test_the_folder_runs_with_the_checkout_gone(script: Path, environment: dict[str, str]) -> None:
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode != 0:
        pytest.skip("mount namespaces are not allowed here")
    # In a namespace of its own, an empty folder covers the checkout. NumPy and pytest stay, as the machine's.
    Path("site").mkdir()
    hidden = (
        'mount --bind "$1" site && mount -t tmpfs none "$2" && test ! -e "$2/dev" && shift 2 && exec "$@"'
    )
    chosen = ("selftest", "*-cuda", "bench-states", "arrays-*")
    run(
        *("--map-root-user", "--mount", "sh", "-c", hidden, "sh", sysconfig.get_path("purelib"), ROOT),
        *(script, "--short", "--limit", UNHURRIED, "--only", *chosen),
        program="unshare",
        env={**environment, "PYTHONPATH": str(Path("site").resolve())},
    )
    assert [status for _, status in statuses()] == ["passed"] * 8


def test_a_step_that_hangs_loses_only_itself(script: Path, environment: dict[str, str]) -> None:
    options = ("--short", "--only", "start-up", "racecheck", "synccheck", "--limit", "racecheck=2", UNHURRIED)
    run(*options, program=script, env={**environment, "HANG": "racecheck"}, status=1)
    assert statuses() == [("start-up", "passed"), ("racecheck", "timed out"), ("synccheck", "passed")]
    with tarfile.open("gpu-check.tar.gz") as tar:
        assert not Path("pid").exists() or b"asked to stop" in tar.extractfile("logs/racecheck.txt").read()
    wait_for(lambda: not Path("pid").exists() or has_ended(Path("pid").read_text().strip()))


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_a_kill_loses_no_finished_step(script: Path, environment: dict[str, str], sent: int) -> None:
    options = ("--short", "--only", "start-up", "racecheck", "synccheck", "--limit", UNHURRIED)
    with subprocess.Popen([script, *options], env={**environment, "HANG": "racecheck"}) as process:
        wait_for(Path("pid").exists)
        process.send_signal(sent)
    sleeper = Path("pid").read_text().strip()
    if sent == signal.SIGKILL:
        os.killpg(os.getpgid(int(sleeper)), signal.SIGKILL)
    wait_for(lambda: has_ended(sleeper))
    assert statuses() == [("start-up", "passed"), ("racecheck", "interrupted"), ("synccheck", "not run")]


def test_a_faulty_kernel_fails_its_steps_and_a_missing_tool_skips_its_own(
    script: Path, environment: dict[str, str]
) -> None:
    # The emulator finds a kernel by its symbol, which packing strips.
    folder = Path(shutil.copytree(script.parent, "unstripped")).resolve()
    shutil.copy(EMULATED, folder / "bin" / "pliant")
    Path("tools/ncu").unlink()
    environment.update(
        PATH=str(Path("tools").resolve()), CUDA_HOME="nowhere", PLIANT_EMULATOR_FAULT="deform_parts"
    )
    options = (
        "--short",
        "--limit",
        UNHURRIED,
        "--only",
        "selftest",
        "bench-creatures",
        "bench-arap",
        "profile-routes",
    )
    run(*options, program=folder / "run", env=environment, status=1)
    assert [status for _, status in statuses()] == ["failed", "failed", "passed", "skipped"]
    page = render({"merged": [read_run(Path("gpu-check.tar.gz"))]})
    assert "a changing lake on cuda:0" in page
    assert "A time was withheld: lake on cuda:0" in page


def test_without_a_gpu_it_says_why_and_exits_with_3(environment: dict[str, str], tmp_path: Path) -> None:
    script = pack(PLIANT, "package", tmp_path)
    environment["CUDA_VISIBLE_DEVICES"] = ""
    reason = json.loads(run("devices", "--json", env=environment).stdout)[-1]["description"]
    assert f"no GPU can be used: {reason}" in run(program=script, env=environment, status=3).stderr
    assert not Path("gpu-check.tar.gz").exists()


def test_each_step_gets_its_share_even_if_all_hang() -> None:
    steps = list(all_steps(emulated=False))
    left = main.TOTAL_SECONDS - main.PROBE_SECONDS
    for index, step in enumerate(steps):
        limit = main.limit_of(step, steps[index + 1 :], left, None)
        assert limit >= step.share, step.name
        left -= limit
    assert left >= 0
    assert main.TOTAL_SECONDS < 9 * 60
