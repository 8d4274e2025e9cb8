"""Several targets in one job: what is done once, and what does not depend on the threads."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from support import EMULATED, diagonal, furthest, read_obj, rms, run, solve, warnings_of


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


def test_bones_that_are_fitted_side_by_side_give_the_same_files_and_summaries(people):
    names = ["person-1", "person-2", "person-3"]
    job = ["--poses", people / "dancer.glb", "--clip", "clap-1", "--bones", 6, "--backend", "cpu"]
    job += ["--target", *(people / f"{name}.obj" for name in names), "-o", "{target}.glb"]
    results = []
    # The second has room for one fit at a time.
    for memory in ("1G", "200M"):
        said = run("transfer", *job, "--memory", memory, "--report", "report.json").stderr
        compact = json.loads(Path("report.json").read_text())["compact"]
        assert [entry["output"] for entry in compact] == [f"{name}.glb" for name in names]
        files = [Path(f"{name}.glb").read_bytes() for name in names]
        results.append((re.sub(r"[\d.]+ s\n", "\n", said), compact, files))
    assert results[0] == results[1]


def test_one_targets_bad_input_ends_the_job_with_its_cause(animals):
    for name in "ab":
        shutil.copy(animals / "sauropod.obj", f"{name}.obj")
    Path("bad.txt").write_text("0 0\n1 oops\n")
    job = ["--source", animals / "dog.obj", "--poses", animals / "gallop.npy", "--target", "a.obj", "b.obj"]
    done = run(
        "transfer", *job, "--markers", animals / "markers.txt", "bad.txt", "-o", "{target}.npy", status=2
    )
    assert "bad.txt:2" in done.stderr and not list(Path().glob("*.npy"))


def test_each_of_the_example_people_gets_a_rig_and_no_warning(people):
    job = ["--poses", people / "dancer.glb", "--clip", "clap-1", "--backend", "cpu", "-o", "{target}.glb"]
    done = run("transfer", *job, "--target", *people.glob("person-*.obj"), "--report", "report.json")
    runs = runs_of("report.json")
    assert [runs["rig", f"person-{number}"] for number in range(1, 9)] == [1] * 8
    assert not warnings_of(done)


@pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA Toolkit")
def test_frames_stay_on_the_device_from_joints_to_fitted_bones(people):
    job = ["--poses", people / "dancer.glb", "--clip", "clap-1", "--target", people / "person-1.obj"]
    job += ["--bones", 2, "--no-contact", "--backend", "cuda", "-o", "out.glb", "--report", "report.json"]
    crossed, frames = [], []
    for fps in (90, 180):
        run(
            "transfer",
            *job,
            "--fps",
            fps,
            program=EMULATED,
            env={"PLIANT_EMULATOR_COUNTERS": "counters.json"},
        )
        counters = json.loads(Path("counters.json").read_text())
        assert counters["emulated_seconds"] > 0
        crossed.append(counters["uploaded_bytes"] + counters["downloaded_bytes"])
        frames.append(json.loads(Path("report.json").read_text())["frames"])
    frame_bytes = 12 * len(read_obj(people / "person-1.obj")[0])
    assert (crossed[1] - crossed[0]) / (frames[1] - frames[0]) < frame_bytes / 5


def test_the_error_of_fitted_bones_is_that_of_the_file(people):
    job = ["--poses", people / "dancer.glb", "--clip", "clap-1", "--target", people / "person-1.obj"]
    wanted = solve("transfer", *job)
    run("transfer", *job, "--bones", 20, "-o", "out.glb", "--report", "report.json")
    misses = (solve("convert", "out.glb") - wanted) / diagonal(read_obj(people / "person-1.obj")[0])
    stated = json.loads(Path("report.json").read_text())["compact"][0]
    assert stated["rms_error"] == pytest.approx(rms(misses.reshape(-1, 3)), rel=1e-3)
    assert stated["max_error"] == pytest.approx(furthest(misses, 0), rel=1e-3)
