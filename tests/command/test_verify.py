"""`--verify`, what `auto` stands for, and the bytes that a command moves over the bus."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import (
    BACKENDS,
    EMULATED,
    PLIANT,
    ROOT,
    box_points,
    diagonal,
    furthest,
    read_obj,
    report,
    run,
    solve,
    write_json,
    write_lines,
)

emulated = pytest.mark.skipif(not EMULATED.exists(), reason="built without the CUDA Toolkit")

TRANSFER = "transfer --source worm.obj --target grub.obj --map worm-grub.map --poses curl.npy --rigidity 1"
#: Each job that writes frames, and a kernel whose fault it has to notice.
JOBS = {
    f"{TRANSFER} -o a.npy": "stress_elements",
    "transfer --source worm.obj --target twin.obj worm.obj --poses curl.npy -o a{target}.glb": "store_frames",
    "arap grub.obj --handles handles.csv -o a.%02d.obj": "store_frames",
    "lattice grub.obj worm.obj --tool tool.json --frames 4 -o a.npy --normals a.normals.npy": "deform_points",
    "lattice worm.obj --tool curved.json --poses curl.npy -o a.pc2": "deform_points",
    "lattice grub.obj worm.obj --tool tool.json --subdivide 0.1 -o a.{mesh}.obj": "deform_points",
    "animate scene.json -o a.mdd": "blend_points",
    "animate scene.json --time 1 --subdivide 0.1 -o a.obj": "deform_points",
    "morph worm.obj grub.obj grub.obj worm.obj --frames 4 -o a.npy -o a.2.npy": "blend_points",
    "morph worm.obj twin.obj --method surface --frames 4 -o a.npy": "store_frames",
    "creature fish.csv --count 2 --frames 4 -o a.npy": "deform_parts",
    "play graph.json --script script.json -o a.npy": "blend_clips",
    "play graph.json --script script.json --count 3 -o a.npy": "blend_clips",
    "convert curl.npy --mesh worm.obj --bones 3 -o a.glb": "place_bones",
}


@pytest.fixture(autouse=True)
def files(in_scratch_folder):
    shutil.copytree(ROOT / "tests/released/files", ".", dirs_exist_ok=True)


def on_emulator(*arguments, status=0, **settings):
    environment = {f"PLIANT_EMULATOR_{key.upper()}": str(value) for key, value in settings.items()}
    return run(*arguments, status=status, program=EMULATED, env=os.environ | environment)


def reported(*arguments, program=PLIANT):
    run(*arguments, "--report", "r.json", program=program)
    return json.loads(Path("r.json").read_text())


@pytest.mark.parametrize("backend", BACKENDS[1:])
@pytest.mark.parametrize("job", JOBS)
def test_every_job_is_verified_from_its_first_frame_to_its_last(job, backend):
    result = reported(
        *job.split(), "--verify", "--backend", backend, program=EMULATED if backend == "cuda" else PLIANT
    )
    frames = result["verify"]["frames"]
    assert (frames[0], frames[-1], len(frames)) == (0, result["frames"] - 1, min(result["frames"], 3))
    assert 0 < result["verify"]["error"] < 1e-5


@emulated
@pytest.mark.parametrize("job", JOBS)
def test_a_faulty_kernel_fails_the_job_and_leaves_no_output(job):
    before = set(Path().iterdir())
    done = on_emulator(
        *job.split(), "--verify", "--backend", "cuda", "--report", "r.json", status=1, fault=JOBS[job]
    )
    assert "verification failed" in done.stderr
    assert set(Path().iterdir()) == before
    on_emulator(*job.split(), "--backend", "cuda", fault=JOBS[job])


def test_the_error_is_the_distance_from_the_references_own_output():
    job = [*TRANSFER.split(), "--tolerance", 1e-3]
    error = reported(*job, "--verify", 100, "--backend", "cpu", "-o", "cpu.%d.obj")["verify"]["error"]
    count = reported(*job, "--backend", "reference", "-o", "reference.%d.obj")["frames"]
    distances = [furthest(*(read_obj(f"{b}.{f}.obj")[0] for b in ("cpu", "reference"))) for f in range(count)]
    assert error == pytest.approx(max(distances) / diagonal(read_obj("grub.obj")[0]), rel=0.1)


@pytest.mark.parametrize("backend", BACKENDS[1:])
def test_the_cat_and_the_lion_pass(data, backend):
    cat = data / "transfer/cat-poses"
    job = ["--source", cat / "cat-reference.obj", "--poses", cat / "cat-0*.obj", "--rigidity", 1]
    job += ["--target", data / "transfer/lion-poses/lion-reference.obj"]
    job += ["--markers", data / "transfer/markers-cat-lion.yml", "--report", "r.json"]
    assert solve("transfer", *job, "--verify", 3, backend=backend).shape == (6, 5000, 3)
    verified = json.loads(Path("r.json").read_text())["verify"]
    assert verified["frames"] == [0, 3, 5]
    assert 0 < verified["error"] < 1e-4


def test_the_count_may_be_left_out_before_a_file():
    job = ("grub.obj", "--tool", "tool.json", "--frames", 9, "-o", "a.npy")
    assert reported("lattice", "--verify", *job)["verify"]["frames"] == [0, 4, 8]
    assert reported("--verify", "lattice", *job)["verify"]["frames"] == [0, 4, 8]
    assert reported("lattice", "--verify", 2, *job)["verify"]["frames"] == [0, 8]
    assert reported("lattice", "--verify=1", *job)["verify"]["frames"] == [8]
    assert "the least is 0" in run("lattice", "--verify", -1, *job, status=2).stderr


def test_a_job_that_computes_no_frames_says_that_nothing_was_verified():
    result = reported("convert", "curl.npy", "-o", "a.pc2", "--verify")
    assert result["verify"] == {"frames": [], "error": None}
    assert "nothing was verified" in result["notes"][0]


def test_a_batch_verifies_each_job_and_does_not_skip_one_that_was_not():
    write_lines([[*TRANSFER.split(), "-o", f"a{n}.npy"] for n in range(4)], "many.jsonl")
    run("batch", "many.jsonl")
    run("batch", "many.jsonl", "--verify", 1)
    entries = report("many.report.jsonl")
    assert [(e["status"], len(e["verify"]["frames"])) for e in entries] == [("done", 1)] * 4


@emulated
def test_auto_keeps_a_small_job_off_the_gpu():
    on_emulator(*TRANSFER.split(), "-o", "a.npy", "--report", "r.json", counters="counters.json")
    assert json.loads(Path("r.json").read_text())["backend"] == "cpu"
    assert (
        not Path("counters.json").exists() or json.loads(Path("counters.json").read_text())["contexts"] == []
    )


@emulated
@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"exclusive": 0}, "exclusively"),
        ({"free": 1000}, "busy"),
        ({"memory": 1000}, "ran out of memory"),
        ({"crash": "load_poses"}, "illegal"),
    ],
)
def test_auto_goes_on_without_a_gpu_that_is_held_busy_or_failing(animals, settings, reason):
    np.save("long.npy", np.tile(np.load(animals / "gallop.npy")[:4], (80, 1, 1)))
    job = [
        "transfer",
        "--source",
        animals / "dog.obj",
        "--target",
        animals / "dog.obj",
        "--poses",
        "long.npy",
    ]
    job += ["--rigidity", 1, "--threads", 1]
    done = on_emulator(*job, "-o", "a.npy", **settings)
    assert "warning: the CPU is used" in done.stderr
    assert reason in done.stderr
    np.testing.assert_array_equal(np.load("a.npy"), solve(*job))


def bytes_for_a_frame(job, counts=(3, 7)):
    """Up and down, and the share of those that did not go through pinned memory."""
    totals = []
    for frames in counts:
        on_emulator(*job(frames), "--backend", "cuda", "-o", "a.pc2", counters="counters.json")
        counters = json.loads(Path("counters.json").read_text())
        keys = ("uploaded_bytes", "downloaded_bytes", "pageable_uploaded_bytes", "pageable_downloaded_bytes")
        totals.append(np.array([counters[key] for key in keys]))
    up, down, *pageable = (totals[1] - totals[0]) / (counts[1] - counts[0])
    return up, down, sum(pageable)


@emulated
def test_a_float_frame_crosses_the_bus_once_each_way_as_floats(animals):
    gallop, dog = np.load(animals / "gallop.npy"), animals / "dog.obj"
    assert gallop.dtype == np.float32
    frame = gallop[0].nbytes
    run("tool", dog, "-o", "box.json")

    def poses(frames):
        np.save("poses.npy", gallop[:frames])
        return ["--poses", "poses.npy"]

    for job in (["transfer", "--source", dog, "--target", dog], ["lattice", dog, "--tool", "box.json"]):
        up, down, pageable = bytes_for_a_frame(lambda frames, job=job: job + poses(frames))
        assert frame <= up < 1.03 * frame
        assert frame <= down < 1.03 * frame
        assert pageable < 0.01 * frame

    up, down, _ = bytes_for_a_frame(lambda frames: ["creature", "fish.csv", "--frames", frames])
    assert (up, down) == (0, (Path("a.pc2").stat().st_size - 32) / 7)


@emulated
def test_stacked_lattices_and_morphs_send_only_their_result(animals):
    def bent(inner, shift):
        box = {"type": "lattice", "size": [2, 2, 2], "points": box_points([2, 2, 2], -3, 3)}
        moved = {"type": "group", "children": [box]}
        moved["translation"] = {"keys": [{"time": 0, "value": [0, 0, 0]}, {"time": 1, "value": shift}]}
        return {"type": "affd", "object": inner, "tool": {"type": "tool", "initial": box, "final": moved}}

    dog = {"type": "mesh", "file": str(animals / "dog.obj")}
    write_json("stack.json", root=bent(bent(bent(dog, [0.1, 0, 0]), [0, 0.1, 0]), [0, 0, 0.1]))
    for job in (
        ["animate", "stack.json"],
        ["morph", "worm.obj", "grub.obj", "--use-matching", "matching.npy"],
    ):
        up, down, _ = bytes_for_a_frame(lambda frames, job=job: [*job, "--frames", frames])
        frame = (Path("a.pc2").stat().st_size - 32) / 7
        assert up < 0.1 * frame
        assert frame <= down < 1.05 * frame
