"""No output harms an input, another run's files or its own earlier self, however the run goes."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from support import (
    PLIANT,
    SAMPLES,
    contents,
    info,
    read_obj,
    report,
    run,
    statuses,
    wait_for,
    write_json,
    write_lines,
)

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


@pytest.fixture(autouse=True)
def triangle_and_tool(in_scratch_folder):
    Path("t.obj").write_text(TRIANGLE)
    box = {"min": [-1, -1, -1], "max": [2, 2, 2]}
    write_json("tool.json", size=[1, 1, 1], box=box, moves=[[0, 0, 0, 0, 0, 1]])


def lift(frames, output, *more, mesh="t.obj"):
    """Raises the mesh by the strength, in the last frame."""
    return ["lattice", mesh, "--tool", "tool.json", "--frames", str(frames), "-o", output, *map(str, more)]


def hidden():
    return sorted(Path().rglob(".pliant-*"))


def waiting_for_a_pose(output):
    """A command with its output under way; and the pipe that holds it up, open once it has got there."""
    os.mkfifo(f"{output}.obj")
    process = subprocess.Popen([PLIANT, "convert", "t.obj", f"{output}.obj", "-q", "-o", output])
    return process, Path(f"{output}.obj").open("w")


@pytest.mark.parametrize(
    "command",
    [
        "preview painted.obj -o skin.png",
        "preview painted.obj -o dents.png",
        "convert painted.obj -o a.glb --report paint.mtl",
        "animate scene.json -o a.npy --report skin.png",
        "info model.gltf --report model.bin",
        "creature fish.csv --graph graph.json --script script.json --frames 2 -o swim.npy",
        "lattice p.1.obj --tool tool.json --frames 2 -o p.%d.obj",
        "lattice t.obj --tool tool.json --frames 2 -o link.%d.obj",
    ],
)
def test_no_output_replaces_a_file_that_an_input_names(command):
    Path("painted.obj").write_text("mtllib paint.mtl\nusemtl a\n" + TRIANGLE)
    Path("paint.mtl").write_text("newmtl a\nmap_Kd C:\\art\\skin.png\nbump -bm 2 dents.png\n")
    Path("skin.png").write_text("skin")
    Path("dents.png").write_text("dents")
    write_json("scene.json", root={"type": "mesh", "file": "painted.obj"})
    np.eye(3, dtype="<f4").tofile("model.bin")
    write_json(
        "model.gltf",
        asset={"version": "2.0"},
        scenes=[{"nodes": [0]}],
        nodes=[{"mesh": 0}],
        meshes=[{"primitives": [{"attributes": {"POSITION": 0}}]}],
        accessors=[{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        bufferViews=[{"buffer": 0, "byteLength": 36}],
        buffers=[{"uri": "model.bin", "byteLength": 36}],
    )
    Path("fish.csv").write_text("100,0\n60,26\n-30,0\n60,-26\n")
    np.save("swim.npy", np.zeros((2, 3, 3)))
    write_json("graph.json", mesh="t.obj", states=[{"name": "swim", "clip": "swim.npy", "speed": 1}])
    write_json("script.json", duration=1)
    shutil.copy("t.obj", "p.1.obj")
    Path("link.1.obj").symlink_to("t.obj")
    before = contents(".")
    assert "is also an input" in run(*command.split(), status=2).stderr
    assert before.items() <= contents(".").items()


def test_a_hard_link_to_an_input_may_be_replaced():
    os.link("t.obj", "twin.obj")
    run(*lift(1, "twin.obj"))
    assert Path("t.obj").read_text() == TRIANGLE


@pytest.mark.parametrize("closed", [(2,), (1, 2), (0, 1, 2)])
def test_messages_never_land_in_an_output(closed):
    # The line that is left out gets a note, while the report is open.
    Path("t.obj").write_text("l 1 2\n" + TRIANGLE)
    run(*lift(2, "a.glb"))
    Path("a.glb").rename("open.glb")
    subprocess.run(
        [PLIANT, *lift(2, "a.glb", "--report", "r.json")],
        preexec_fn=lambda: [os.close(stream) for stream in closed],
        check=True,
    )
    assert Path("a.glb").read_bytes() == Path("open.glb").read_bytes()
    assert json.loads(Path("r.json").read_text())["notes"]


def test_a_broken_pipe_loses_only_what_was_meant_for_it():
    Path("t.obj").write_text("l 1 2\n" + TRIANGLE)
    read, write = os.pipe()
    os.close(read)
    subprocess.run([PLIANT, *lift(2, "a.npy", "--report", "r.json")], stderr=write, check=True)
    assert subprocess.run([PLIANT, "info", "t.obj"], stdout=write).returncode == -signal.SIGPIPE
    os.close(write)
    assert np.load("a.npy").shape == (2, 3, 3)
    assert not hidden()


@pytest.mark.parametrize("as_batch", [False, True])
def test_a_run_removes_a_dead_runs_files_and_leaves_a_live_ones(as_batch):
    dead, dead_pipe = waiting_for_a_pose("dead.npy")
    live, live_pipe = waiting_for_a_pose("live.npy")
    dead.kill()
    dead.wait()
    dead_pipe.close()
    elsewhere = [Path(f".pliant-0123abcd-{process}-0.tmp") for process in (7, 8)]
    for file in elsewhere:
        file.touch()
    os.utime(elsewhere[0], (time.time() - 90_000,) * 2)
    assert len(hidden()) == 4

    write_lines([lift(2, "live.npy")])
    run(*(["batch", "jobs.jsonl"] if as_batch else lift(2, "live.npy")))
    assert {int(file.name.split("-")[2]) for file in hidden()} == {8, live.pid}
    with live_pipe:
        live_pipe.write(TRIANGLE)
    assert live.wait() == 0


def heights(frames):
    return {round(read_obj(f"s.{f:04}.obj")[0][0, 2] * (frames - 1) / f, 3) for f in range(9, frames)}


def test_a_sequence_is_never_a_mix_of_two_runs():
    frames = 1500
    rivals = [subprocess.Popen([PLIANT, *lift(frames, "s.%04d.obj", "-q", "--strength", s)]) for s in (1, 2)]
    assert [rival.wait() for rival in rivals] == [0, 0]
    assert heights(frames) in ({1}, {2})

    earlier = Path("s.0000.obj").stat().st_ino
    with subprocess.Popen([PLIANT, *lift(frames, "s.%04d.obj", "-q", "--strength", 3)]) as process:
        wait_for(lambda: Path("s.0000.obj").stat().st_ino != earlier)
        process.terminate()
    assert heights(frames) == {3}
    assert not hidden()


@pytest.mark.parametrize("pattern", ["s.%04d.obj", "s.*.obj"])
def test_a_batch_does_not_read_a_shortened_sequences_old_tail(pattern):
    def batch(frames, status=0):
        write_lines([lift(frames, "s.%04d.obj"), ["convert", pattern, "-o", "all.npy"]])
        run("batch", "jobs.jsonl", status=status)

    batch(10)
    batch(4)
    assert len(np.load("all.npy")) == 4
    assert report()[0]["notes"] == ["removed 6 files that only this job's last run wrote, from s.0004.obj on"]
    # What someone has edited is not the batch's to remove, nor a frame of the new sequence.
    Path("s.0003.obj").write_text(TRIANGLE)
    for expected in ("done", "skipped"):
        batch(3, status=1)
        assert statuses() == [expected, "failed"]
        assert "s.0003.obj: 0 (line 1) did not write this file" in report()[1]["error"]
    assert Path("s.0003.obj").read_text() == TRIANGLE


@pytest.mark.parametrize(
    "line",
    [
        '{"note": "x", "args": ["convert", "t.obj", "-o", "mid/t.obj"]}',
        '{"args": ["convert", "t.obj", "-o", "mid/t.obj",]}',
        "{'args': ['convert', 't.obj', '--output=mid/t.obj']}",
        '{"args": "convert t.obj -o mid/t.obj"}',
        '{"args": ["convert", null, "-o", "mid\\\\t.obj"',
        '{"args": ["lattice", "t.obj", "--typo", "-o", "mid/{mesh}.obj"]}',
        '{"args": ["transfer", "--target", "a.obj", "b.obj", "-o", "a.npy", "mid/t.obj"], "id": []}',
    ],
)
def test_no_job_runs_on_the_old_output_of_a_bad_line(line):
    Path("mid").mkdir()
    shutil.copy("t.obj", "mid")
    write_lines([["convert", "mid/t.obj", "-o", "end.npy"], ["convert", "t.obj", "-o", "other.npy"]])
    Path("jobs.jsonl").write_text(line + "\n" + Path("jobs.jsonl").read_text())
    run("batch", "jobs.jsonl", status=1)
    assert statuses() == ["failed", "failed", "done"]


def test_a_copied_project_checks_what_its_files_name_in_full():
    Path("first").mkdir()
    source = Path(shutil.copy("t.obj", "first")).resolve()
    write_json("first/scene.json", root={"type": "mesh", "file": str(source)})
    write_lines(
        [["animate", "scene.json", "-o", "a.npy"], ["convert", "t.obj", "-o", "b.npy"]], "first/jobs.jsonl"
    )
    run("batch", "first/jobs.jsonl")
    run("batch", "first/jobs.jsonl")
    assert statuses("first/jobs.report.jsonl") == ["skipped", "skipped"]
    shutil.copytree("first", "second")
    source.write_text("v 1 2 3\n")
    run("batch", "second/jobs.jsonl")
    assert statuses("second/jobs.report.jsonl") == ["done", "skipped"]
    assert np.load("second/a.npy").tolist() == [[[1, 2, 3]]]


def test_an_interrupted_batch_writes_its_report():
    os.mkfifo("late.obj")
    write_lines([["convert", "t.obj", "-o", "a.obj"], ["convert", "a.obj", "late.obj", "-o", "b.npy"]])
    with subprocess.Popen([PLIANT, "batch", "jobs.jsonl", "-q"]) as process, Path("late.obj").open("w"):
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert statuses() == ["done", "failed"]
    assert "interrupted" in report()[1]["error"]
    assert not hidden()


@pytest.mark.parametrize("name", ["50%discount", "100%d", "a%04d", "5%", "a%%b"])
def test_a_percent_sign_in_a_meshs_name_stays_text(name):
    shutil.copy(SAMPLES / "roof.stl", f"{name}.stl")
    Path("out").mkdir()
    assert f"wrote out/{name}.obj" in run(*lift(1, "out/{mesh}.obj", mesh=f"{name}.stl")).stderr
    run(*lift(2, "out/{mesh}.%02d.ply", mesh=f"{name}.stl"))
    write_lines(
        [lift(2, "out/{mesh}.glb", mesh=f"{name}.stl"), ["convert", f"out/{name}.glb", "-o", "a.npy"]]
    )
    run("batch", "jobs.jsonl")
    assert set(contents("out")) == {f"{name}.{ending}" for ending in ("obj", "00.ply", "01.ply", "glb")}
    assert info("a.npy")["frames"] == 2
