"""`--cache-folder`: what a second run skips, and that it never gives another job's result."""

import json
import shutil
from pathlib import Path

import pytest
from support import read_obj, run, write_obj

PREPARATION = {"analyse", "rig", "pair"}


def transfer(*job, folder="kept"):
    """The stages that ran, the notes and the output."""
    kept = ["--cache-folder", folder] if folder else []
    run("transfer", *job, *kept, "--backend", "cpu", "-o", "out.glb", "--report", "report.json")
    report = json.loads(Path("report.json").read_text())
    return {stage["name"] for stage in report["stages"]}, (report["notes"], Path("out.glb").read_bytes())


@pytest.fixture(params=["joints", "surfaces"])
def job(request):
    if request.param == "joints":
        people = request.getfixturevalue("people")
        shutil.copy(people / "person-3.obj", "target.obj")
        return ["--poses", people / "dancer.glb", "--clip", "clap-1", "--target", "target.obj"]
    animals = request.getfixturevalue("animals")
    shutil.copy(animals / "sauropod.obj", "target.obj")
    return ["--source", animals / "dog.obj", "--poses", animals / "gallop.npy", "--target", "target.obj"]


def test_a_second_run_prepares_nothing_unless_its_files_are_damaged(job):
    stages, plain = transfer(*job, folder=None)
    assert "pair" in stages and transfer(*job) == (stages | {"recall"}, plain)
    Path("target.obj").touch()
    assert transfer(*job) == (stages - PREPARATION | {"recall"}, plain)
    for damage in (
        lambda whole: whole[:-1],
        lambda whole: whole[:99] + bytes(50) + whole[149:],
        lambda _: b"",
    ):
        for file in Path("kept").iterdir():
            file.write_bytes(damage(file.read_bytes()))
        assert transfer(*job) == (stages | {"recall"}, plain)


def test_an_edited_target_is_prepared_again(job):
    _, before = transfer(*job)
    points, faces = read_obj("target.obj")
    write_obj("target.obj", points * [1, 1.1, 1], faces)
    stages, after = transfer(*job)
    assert "pair" in stages and before != after == transfer(*job, folder=None)[1]


def test_other_clips_use_the_same_rig(people):
    job = ["--poses", people / "dancer.glb", "--target", people / "person-1.obj", "--clip"]
    transfer(*job, "clap-1")
    stages, result = transfer(*job, "clap-2")
    assert not stages & PREPARATION and result == transfer(*job, "clap-2", folder=None)[1]


def test_takes_of_one_skeleton_share_their_entries(people):
    for clip in ("clap-1", "clap-2"):
        run("convert", people / "dancer.glb", "--clip", clip, "-o", f"{clip}.bvh")
    job = ["--target", people / "person-1.obj", "--poses"]
    transfer(*job, "clap-1.bvh")
    stages, result = transfer(*job, "clap-2.bvh")
    assert not stages & PREPARATION and result == transfer(*job, "clap-2.bvh", folder=None)[1]


def test_entries_repeat_and_one_that_cannot_be_written_is_a_warning(job):
    _, (notes, output) = transfer(*job)
    transfer(*job, folder="again")
    for file in Path("kept").iterdir():
        assert file.read_bytes() == Path("again", file.name).read_bytes()
        file.unlink()
        file.mkdir()
    _, (more, same) = transfer(*job)
    assert same == output and len(more) == len(notes) + 1 and "was not kept" in str(more)


def test_a_folder_that_cannot_be_made_is_named(job):
    Path("file").write_text("mine")
    done = run("transfer", *job, "--cache-folder", "file", "-o", "out.glb", status=2)
    assert "--cache-folder file: the folder cannot be made" in done.stderr
    assert Path("file").read_text() == "mine" and not Path("out.glb").exists()
