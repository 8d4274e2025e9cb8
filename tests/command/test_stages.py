"""Several targets in one job: what is done once, and what does not depend on the threads."""

import json
import shutil
from collections import Counter
from pathlib import Path

from support import run


def runs_of(report):
    stages = json.loads(Path(report).read_text())["stages"]
    assert all(stage["seconds"] >= 0 and stage["backend"] == "cpu" for stage in stages)
    return Counter({(stage["name"], Path(stage.get("of", "")).stem): stage["runs"] for stage in stages})


def test_clips_are_read_once_and_each_character_is_analysed_once(data):
    run("convert", data / "rigs/woman.glb", "--rest", "-o", "bare.obj")
    job = ["--poses", data / "rigs/mannequin-clips.glb", "--clip", "all", "--backend", "cpu"]
    job += ["--target", "bare.obj", data / "rigs/man.glb", "-o", "{target}-out.glb"]
    run("transfer", *job, "--report", "report.json")
    runs = runs_of("report.json")
    once = [("read clips", ""), ("analyse", "bare"), ("rig", "bare"), ("pair", "bare"), ("pair", "man")]
    assert [runs[stage] for stage in [*once, ("compute", ""), ("analyse", "man")]] == [1] * 6 + [0]


def test_targets_that_are_prepared_side_by_side_give_the_same_files_and_notes(animals):
    for name in "abc":
        shutil.copy(animals / "sauropod.obj", f"{name}.obj")
    job = ["--source", animals / "dog.obj", "--poses", animals / "gallop.npy", "--backend", "cpu"]
    job += ["--target", "a.obj", "b.obj", "c.obj", "-o", "{target}.npy", "--report", "report.json"]
    results = []
    for threads in (1, 3):
        run("transfer", *job, "--threads", threads)
        notes = json.loads(Path("report.json").read_text())["notes"]
        results.append((notes, [Path(f"{name}.npy").read_bytes() for name in "abc"]))
        assert [runs_of("report.json")["pair", name] for name in "abc"] == [1, 1, 1]
    assert results[0] == results[1] and results[0][0]


def test_one_targets_bad_input_ends_the_job_with_its_cause(animals):
    for name in "ab":
        shutil.copy(animals / "sauropod.obj", f"{name}.obj")
    Path("bad.txt").write_text("0 0\n1 oops\n")
    job = ["--source", animals / "dog.obj", "--poses", animals / "gallop.npy", "--target", "a.obj", "b.obj"]
    done = run(
        "transfer", *job, "--markers", animals / "markers.txt", "bad.txt", "-o", "{target}.npy", status=2
    )
    assert "bad.txt:2" in done.stderr and not list(Path().glob("*.npy"))
