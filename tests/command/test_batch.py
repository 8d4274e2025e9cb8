"""pliant batch, held to the same commands run one by one."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from mixed_jobs import write_jobs
from support import (
    EMULATED,
    PLIANT,
    ROOT,
    SAMPLES,
    contents,
    report,
    run,
    statuses,
    wait_for,
    write_json,
    write_lines,
)

needs_emulator = pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA Toolkit")
HOUSE = str(SAMPLES / "house.obj")


def batch(*options, status=0, **keywords):
    return run("batch", "jobs.jsonl", *options, status=status, **keywords)


def convert(source, output):
    return ["convert", source, "-o", output]


def test_a_thousand_mixed_jobs_give_what_their_commands_do():
    jobs = write_jobs(Path("day"), 1000, 200, bad=10)
    # Paths start at the jobs file, wherever the batch is run from.
    done = run("batch", "day/jobs.jsonl", status=1)
    os.chdir("day")
    bad = [job["id"] for job in jobs if job["id"].startswith("bad")]
    assert len(bad) == 10
    assert [entry["id"] for entry in report()] == [job["id"] for job in jobs]
    assert [entry["id"] for entry in report() if entry["status"] == "failed"] == bad
    assert all(f"failed: {name} (line " in done.stderr for name in bad)
    assert len(contents("out")) == 990
    for command in ("transfer", "arap", "lattice"):
        assert any(
            e["launched_with"] for e, job in zip(report(), jobs, strict=True) if job["args"][0] == command
        )

    Path("alone").mkdir()
    for job, entry in zip(jobs, report(), strict=True):
        words = [word.replace("out/", "alone/") for word in job["args"]]
        error = run(*words, "-q", status=entry["exit_status"]).stderr
        assert error == (f"pliant: error: {entry['error'].replace('day/', '')}\n" if entry["error"] else "")
    assert contents("out") == contents("alone")


def test_only_what_changed_is_run_again():
    shutil.copytree(SAMPLES, "in")
    for number in range(3):
        shutil.copy(HOUSE, f"pose.{number}.obj")
    write_json("scene.json", root={"type": "mesh", "file": "in/roof.stl"})
    jobs = [
        convert("in/house.obj", "a.glb"),
        convert("in/house.ply", "b.%02d.obj"),
        convert("pose.*.obj", "c.npy"),
        ["animate", "scene.json", "-o", "d.npy"],
        convert("in/house.off", "e.npy"),
    ]
    write_lines(jobs)

    def redone(*options):
        batch(*options)
        return [number for number, status in enumerate(statuses()) if status == "done"]

    def append(path, text):
        Path(path).write_text(Path(path).read_text() + text)

    assert redone() == [0, 1, 2, 3, 4]
    assert redone() == []
    Path("in/house.obj").touch()
    assert redone("--threads", 1) == []
    append("in/house.mtl", "d 0.5\n")
    assert redone() == [0]
    Path("b.00.obj").unlink()
    assert redone() == [1]
    shutil.copy(HOUSE, "pose.3.obj")
    assert redone() == [2]
    append("in/roof.stl", "\n")
    assert redone() == [3]
    good, times = Path("e.npy").read_bytes(), Path("e.npy").stat()
    Path("e.npy").write_bytes(good[:-1] + b"?")
    os.utime("e.npy", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert redone() == [4]
    assert Path("e.npy").read_bytes() == good
    write_lines([*jobs[:4], [*jobs[4], "--rest"]])
    assert redone() == [4]
    next(Path("jobs.state").iterdir()).write_text('{"version": 1, "comm')
    assert len(redone()) == 1
    assert redone("--fps", 30) == redone("--fps", 30, "--force") == [0, 1, 2, 3, 4]

    shutil.copytree(".", "../moved")
    os.chdir("../moved")
    assert redone("--fps", 30) == []


def test_a_copied_project_still_checks_what_it_names_in_full():
    Path("first").mkdir()
    source = Path(shutil.copy(HOUSE, "first")).resolve()
    write_lines([convert(str(source), "a.npy")], "first/jobs.jsonl")
    run("batch", "first/jobs.jsonl")
    shutil.copytree("first", "second")
    source.write_text("v 1 2 3\n")
    run("batch", "second/jobs.jsonl")
    assert np.load("second/a.npy").tolist() == [[[1, 2, 3]]]


def test_a_job_waits_for_what_it_reads_and_fails_with_it():
    write_json("scene.json", root={"type": "mesh", "file": "a.ply"})
    write_lines(
        [
            convert(HOUSE, "a.ply"),
            [*convert("a.ply", "b.%03d.obj"), "--start-frame", 101],
            convert("b.1*.obj", "c.npy"),
            ["animate", "scene.json", "-o", "d.npy"],
            [*convert(HOUSE, "e.obj"), "--typo"],
            convert("e.obj", "f.obj"),
        ]
    )
    shutil.copy(HOUSE, "e.obj")
    batch("--shard", "0/2")
    assert statuses("jobs.0-of-2.report.jsonl") == ["done"] * 4
    np.testing.assert_array_equal(np.load("c.npy"), np.load("d.npy"))
    batch(status=1)
    assert statuses() == ["skipped"] * 4 + ["failed"] * 2
    assert report()[5]["error"] == "it needs an output of 4 (line 5), which failed"


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (
            convert(HOUSE, "a.npy"),
            convert(HOUSE, "sub/../a.npy"),
            "both 0 (line 1) and 1 (line 2) write this",
        ),
        (convert(HOUSE, "a.%04d.obj"), convert(HOUSE, "a.0007.obj"), "write this"),
        (convert(HOUSE, "a.%04d.obj"), convert(HOUSE, "a.%d.obj"), "write this"),
        (
            ["lattice", HOUSE, "--tool", "t.json", "-o", "{mesh}.npy"],
            convert(HOUSE, "house.npy"),
            "write this",
        ),
        ([*convert(HOUSE, "a.npy"), "--report", "r.json"], ["tool", HOUSE, "-o", "r.json"], "write this"),
        (convert("b.obj", "a.npy"), convert(HOUSE, "b.obj"), "put the writer first"),
        (convert(HOUSE, "a.npy"), ["tool", HOUSE, "-o", "jobs.jsonl"], "the batch itself uses this file"),
    ],
)
def test_clashes_are_refused_before_anything_runs(first, second, message):
    Path("sub").mkdir()
    write_lines([first, second])
    assert message in batch(status=2).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["jobs.jsonl", "sub"]


@pytest.mark.parametrize("shards", [(0, 1, 2), (1, 2, 3)])
def test_shards_share_out_every_job_once(shards):
    write_lines([convert(HOUSE, f"{number}.npy") for number in range(10)])
    running = [subprocess.Popen([PLIANT, "batch", "jobs.jsonl", "-q", "--shard", f"{i}/3"]) for i in shards]
    assert [process.wait() for process in running] == [0, 0, 0]
    lines = [[entry["line"] for entry in report(f"jobs.{i}-of-3.report.jsonl")] for i in range(3)]
    assert lines == [[1, 4, 7, 10], [2, 5, 8], [3, 6, 9]]
    batch()
    assert statuses() == ["skipped"] * 10
    assert "give I/N" in batch("--shard", "4/3", status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bad_line_fails_alone(encoding):
    Path("sub").mkdir()
    lines = [
        "# a comment",
        json.dumps({"id": 'é "1"\n', "args": ["convert", HOUSE, "--frame", 0, "-o", "sub\\é.npy"]}),
        "",
        '{"id": "cut", "args": ["conv',
        '{"id": "key", "arg": []}',
        '{"id": 7, "args": "convert a b"}',
        '{"args": ["batch", "jobs.jsonl"]}',
        '{"args": ["convert", "--help"]}',
        '{"args": ["conver", "a.obj"]}',
        json.dumps({"args": ["convert", HOUSE, "-o", "was\ufffdlatin.npy"]}),
        json.dumps({"args": ["route", str(ROOT / "data/states/character.json"), "sleep", "stand"]}),
    ]
    Path("jobs.jsonl").write_bytes("\r\n".join(lines).encode(encoding))
    batch(status=1)
    assert statuses() == ["done", *["failed"] * 7, "done"]
    assert (report()[0]["id"], report()[0]["outputs"]) == ('é "1"\n', ["sub/é.npy"])
    causes = [
        "jobs.jsonl:4: the JSON is cut",
        "'arg' is unknown",
        "a list is needed",
        "a job is one of",
        "a job is one of",
        "conver: there is no such command",
        "is not UTF-8",
    ]
    for entry, cause in zip(report()[1:], causes, strict=False):
        assert cause in entry["error"]
    assert report()[-1]["stdout"] == "sleep\nsit\nstand\n"


def test_a_file_of_something_else_is_refused():
    Path("jobs.jsonl").write_text(json.dumps([{"args": convert(HOUSE, "a.npy")}], indent=1))
    assert "it holds no job" in batch(status=2).stderr


def test_a_fault_in_a_shared_launch_is_its_owners_alone(animals):
    poses = np.load(animals / "gallop.npy")[:1].astype(float)
    np.save("good.npy", poses)
    np.save("huge.npy", poses * 1e60)
    meshes = ["--source", str(animals / "dog.obj"), "--target", str(animals / "dog.obj")]
    write_lines(
        [
            ["transfer", *meshes, "--poses", f"{name}.npy", "-o", f"{n}.npy"]
            for n, name in enumerate(["good", "huge", "good"])
        ]
    )
    batch("--threads", 1, status=1)
    assert statuses() == ["done", "failed", "done"]
    assert "pose 0 is not finite" in report()[1]["error"]


@pytest.fixture
def undisturbed():
    write_jobs(Path(), 200, 400)
    batch()
    expected = contents("out")
    for folder in ("out", "jobs.state"):
        shutil.rmtree(folder)
    Path("out").mkdir()
    return expected


def test_after_any_kill_the_next_run_ends_the_same(undisturbed):
    random = np.random.default_rng(1)
    for finished in range(0, 160, 12):
        process = subprocess.Popen([PLIANT, "batch", "jobs.jsonl", "-q"])
        wait_for(lambda finished=finished: len(list(Path("out").iterdir())) > finished)
        time.sleep(random.uniform(0, 0.003))
        process.send_signal(signal.SIGKILL)
        process.wait()
        visible = {name: data for name, data in contents("out").items() if not name.startswith(".")}
        assert visible.items() <= undisturbed.items()
    batch()
    assert "skipped" in statuses()
    assert contents("out") == undisturbed
    assert not list(Path().rglob(".pliant-*"))


def test_after_a_full_disk_the_next_run_ends_the_same(undisturbed):
    batch(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (90_000, 90_000)))
    assert all("cannot be written" in entry["error"] for entry in report() if entry["error"])
    assert 0 < len(contents("out")) < len(undisturbed)
    assert contents("out").items() <= undisturbed.items()
    batch()
    assert contents("out") == undisturbed


@needs_emulator
def test_two_devices_and_failing_allocations_change_nothing():
    jobs = [job["args"] for job in write_jobs(Path(), 20, 100)]
    write_lines(
        [
            [*args, *(["--iterations", "2"] if args[0] == "transfer" and "--iterations" not in args else [])]
            for args in jobs
        ]
    )

    def emulated(**settings):
        environment = {f"PLIANT_EMULATOR_{name}": str(value) for name, value in settings.items()}
        batch("--force", "--backend", "cuda", program=EMULATED, env=environment)
        return contents("out")

    expected = emulated()
    assert emulated(DEVICES=2) == expected
    computed = [entry for entry, args in zip(report(), jobs, strict=True) if args[0] != "convert"]
    assert {entry["backend"] for entry in computed} == {"cuda:0", "cuda:1"}
    for shortage in ({"FAILURES": 6}, {"MEMORY": 1_000_000}):
        assert emulated(DEVICES=2, **shortage) == expected
        assert sum(entry["retries"] for entry in report()) > 0

    batch("--force", "--backend", "cuda", program=EMULATED, env={"PLIANT_EMULATOR_MEMORY": "100"}, status=1)
    assert all("ran out of memory on the GPU" in entry["error"] for entry in report() if entry["error"])
    assert contents("out") == expected


def test_the_native_command_says_what_needs_python():
    write_lines([convert(HOUSE, "a.npy")])
    assert "Python package" in batch("--dask", status=2).stderr
    assert "Python package with its usd extra" in run(*convert(HOUSE, "a.usdc"), status=2).stderr
