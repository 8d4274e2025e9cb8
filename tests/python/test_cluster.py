"""Batches on Dask clusters that the tests start on loopback."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import distributed
import pliant
import pytest
from mixed_jobs import write_jobs
from pliant import _cluster
from support import SAMPLES, contents, report, run, run_package, statuses, wait_for, write_lines

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as started:
        yield started


def test_the_command_starts_a_cluster_of_its_own():
    house = str(SAMPLES / "house.obj")
    pairs = [
        (house, "a.usdc"),
        ("a.usdc", "b.npy"),
        ("nothing.obj", "c.obj"),
        ("c.obj", "d.obj"),
        ("d.obj", "e.obj"),
    ]
    write_lines([["convert", source, "-o", output] for source, output in pairs])
    done = run_package("batch", "jobs.jsonl", "--dask", "--workers", 2, status=1)
    assert statuses() == ["done", "done", "failed", "failed", "failed"]
    assert "failed: 4 (line 5): it needs an output of 3 (line 4), which failed" in done.stderr
    run_package("batch", "jobs.jsonl", status=1)
    assert statuses()[:2] == ["skipped"] * 2


def test_the_command_joins_a_scheduler_whose_workers_have_another_folder(cluster):
    write_lines([["convert", str(SAMPLES / "house.obj"), "-o", "a.npy"]])
    run_package("batch", "jobs.jsonl", "--scheduler", cluster.scheduler_address, "--report", "r.jsonl")
    assert Path("a.npy").exists()
    assert statuses("r.jsonl") == ["done"]


def test_a_killed_worker_changes_no_byte(cluster):
    write_jobs(Path(), 400, 600, bad=2)
    run("batch", "jobs.jsonl", status=1)
    expected, failures = contents("out"), [status == "failed" for status in statuses()]
    for folder in ("out", "jobs.state"):
        shutil.rmtree(folder)
    Path("out").mkdir()

    with distributed.Client(cluster) as client, ThreadPoolExecutor() as pool:
        victim = min(client.run(os.getpid).values())
        running = pool.submit(pliant.run_batch, Path("jobs.jsonl").resolve(), cluster=client, threads=1)
        wait_for(
            lambda: len(list(Path("out").iterdir())) > 40 and any(Path("out").glob(f".pliant-*-{victim}-*"))
        )
        os.kill(victim, signal.SIGKILL)
        assert not running.done()
        assert [entry["status"] == "failed" for entry in running.result()] == failures
    assert len(report()) == 400
    assert contents("out") == expected


def test_tasks_are_cut_for_workers_that_have_not_arrived(monkeypatch):
    write_lines([["convert", str(SAMPLES / "house.obj"), "-o", f"{number}.npy"] for number in range(128)])
    sizes = []
    submit = _cluster._Run.submit
    monkeypatch.setattr(
        _cluster._Run, "submit", lambda run, jobs: (sizes.append(len(jobs)), submit(run, jobs))
    )

    with (
        distributed.LocalCluster(n_workers=0, processes=False, protocol="tcp", **LOOPBACK) as late,
        ThreadPoolExecutor() as pool,
    ):
        running = pool.submit(pliant.run_batch, Path("jobs.jsonl").resolve(), cluster=late)
        wait_for(lambda: sum(sizes) == 128 or running.done())
        late.scale(1)
        assert [entry["status"] for entry in running.result()] == ["done"] * 128
    assert sizes == [2] * 64


@pytest.mark.parametrize(
    ("present", "planned", "own", "expected"),
    [(0, 40, False, 40), (1, 40, False, 40), (50, 0, False, 50), (1, 0, False, 16), (2, 2, True, 2)],
)
def test_workers_count_once_they_are_asked_for(present, planned, own, expected):
    client = SimpleNamespace(
        nthreads=lambda: dict.fromkeys(range(present), 1),
        cluster=SimpleNamespace(plan=set(range(planned))) if planned else None,
    )
    assert _cluster._expected_workers(client, own=own) == expected
