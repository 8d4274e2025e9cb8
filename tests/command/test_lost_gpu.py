"""Batches in which an emulated kernel reaches an illegal address, which ends the process's use of CUDA."""

import json
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from support import EMULATED, ROOT, SAMPLES, contents, report, run, statuses, write_lines

pytestmark = pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA Toolkit")

PACKAGE = ROOT / "build" / "emulated-package"
BATCH = ("batch", "jobs.jsonl", "--backend", "cuda")
#: Only a creature's job launches this kernel.
CRASH = {"PLIANT_EMULATOR_CRASH": "deform_parts"}
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
ILLEGAL = "an illegal memory access"


def bend(number):
    mesh, tool = str(SAMPLES / "house.obj"), str(SAMPLES / "twist.json")
    return ["lattice", mesh, "--tool", tool, "--frames", number + 1, "-o", f"out/{number}.npy"]


def swim(output):
    return ["creature", str(SAMPLES / "eel.svg"), "--frames", 2, "-o", output]


def afresh():
    for folder in ("out", "jobs.state"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("out").mkdir()


def python(*arguments, status=0, **environment):
    if not PACKAGE.exists():
        pytest.skip("built without Python")
    environment["PYTHONPATH"] = str(PACKAGE)
    return run(*arguments, status=status, program=sys.executable, env=environment)


def script(text, **environment):
    Path("script.py").write_text(textwrap.dedent(text))
    return python("script.py", **environment)


@pytest.fixture
def survivors():
    """Writes a batch with two jobs that crash, and returns what the others give when left in peace."""
    write_lines(
        [
            bend(0),
            swim("a.glb"),
            *map(bend, range(1, 6)),
            ["convert", "a.glb", "-o", "a.npy"],
            swim("b.glb"),
            ["convert", "out/5.npy", "-o", "out/copy.npy"],
            [*bend(6), "--backend", "cpu"],
        ]
    )
    afresh()
    run(*BATCH, program=EMULATED)
    expected = contents("out")
    afresh()
    return expected


def assert_only_the_culprits_failed(survivors):
    failed = {entry["id"]: entry["error"] for entry in report() if entry["status"] == "failed"}
    assert failed.keys() == {"1", "7", "8"}
    assert ILLEGAL in failed["1"]
    assert ILLEGAL in failed["8"]
    assert "needs an output of 1" in failed["7"]
    assert len(report()) == 11
    assert contents("out") == survivors
    assert not list(Path().glob(".pliant-*"))


@pytest.mark.parametrize("threads", [1, 2])
def test_a_job_that_loses_the_gpu_fails_alone(survivors, threads):
    done = run(*BATCH, "--force", "--threads", threads, program=EMULATED, env=CRASH, status=1)
    assert_only_the_culprits_failed(survivors)
    assert done.stderr.count("failed: ") == 3
    assert "a new process has taken over" in done.stderr
    assert "11 jobs: 8 done, 0 skipped, 3 failed" in done.stderr


def test_a_loss_that_no_job_repeats_fails_none():
    write_lines([swim(f"out/{number}.npy") for number in range(5)])
    afresh()
    run(*BATCH, program=EMULATED, env={"PLIANT_EMULATOR_COUNTERS": "counters.json"})
    expected, each = contents("out"), json.loads(Path("counters.json").read_text())["launches"] // 5
    afresh()
    done = run(*BATCH, "--threads", 1, program=EMULATED, env={"PLIANT_EMULATOR_CRASH": str(2 * each + 1)})
    assert done.stderr.count("a new process has taken over") == 2
    assert statuses() == ["done"] * 5
    assert contents("out") == expected


def test_the_packages_command_restarts_too(survivors):
    python("-m", "pliant", *BATCH, status=1, **CRASH)
    assert_only_the_culprits_failed(survivors)


@pytest.mark.parametrize(
    "call",
    [
        'pliant.run_batch("jobs.jsonl", backend="cuda", threads=1)',
        f"pliant._core.run_as_program({[*BATCH, '--threads=1']})",
        f"""with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **{LOOPBACK}) as one:
            pliant.run_batch("jobs.jsonl", backend="cuda", threads=1, cluster=one)""",
    ],
    ids=["run_batch", "hosted command", "last worker"],
)
def test_jobs_are_not_run_where_no_process_can_take_over(call):
    write_lines([swim("a.glb"), swim("b.glb"), [*bend(0), "--backend", "cpu"]])
    afresh()
    assert (
        script(
            f"""
        import distributed, pliant
        print("started")
        {call}
        """,
            **CRASH,
        ).stdout
        == "started\n"
    )
    culprit, stranded = sorted(report()[:2], key=lambda entry: entry["exit_status"])
    assert (culprit["exit_status"], stranded["exit_status"]) == (1, 3)
    assert ILLEGAL in culprit["error"]
    assert stranded["error"].startswith("not run, as the GPU was lost earlier")
    assert statuses() == ["failed", "failed", "done"]


def test_a_dask_worker_that_loses_its_gpu_is_replaced(survivors):
    python("-m", "pliant", *BATCH, "--workers", 1, status=1, **CRASH)
    assert_only_the_culprits_failed(survivors)


def test_a_worker_with_no_nanny_is_retired():
    write_lines([swim(f"{number}.npy") for number in range(4)])
    done = script(
        f"""
        import os, subprocess, sys
        import distributed, pliant

        with distributed.LocalCluster(n_workers=0, **{LOOPBACK}) as cluster:
            command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, "--no-nanny"]
            command += ["--nthreads=1", "--host=127.0.0.1", "--no-dashboard", "--death-timeout=60"]
            environments = [dict(os.environ, PLIANT_EMULATOR_CRASH=kernel) for kernel in ("deform_parts", "")]
            workers = [subprocess.Popen(command, env=environment) for environment in environments]
            try:
                cluster.wait_for_workers(2, timeout=60)
                pliant.run_batch("jobs.jsonl", backend="cuda", cluster=cluster)
                workers[0].wait(60)
                print(workers[1].poll())
            finally:
                for worker in workers:
                    worker.kill()
        """
    )
    assert done.stdout == "None\n"
    assert "failed" not in statuses()


def test_python_raises_device_lost():
    script(
        f"""
        import pliant, pytest

        lake = pliant.Population(backend="cuda")
        lake.stock([pliant.read_drawing({str(SAMPLES / "eel.svg")!r})], 1)
        with pytest.raises(pliant.DeviceLost, match={ILLEGAL!r}):
            lake.read()
        assert not any(gpu.available for gpu in pliant.devices() if gpu.backend == "cuda")
        """,
        **CRASH,
    )
