"""The command's contract: outputs, reports, exit statuses and messages."""

import json
import os
import re
import shlex
import shutil
import signal
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from support import PLIANT, ROOT, SAMPLES, furthest, info, read_glb, read_obj, run, solve

HOUSE = SAMPLES / "house.obj"
ONTO_ITSELF = ("transfer", "--source", HOUSE, "--target", HOUSE)


@pytest.fixture
def poses():
    frames = read_obj(HOUSE)[0] * np.array([1, 1.5, 2])[:, None, None] + [0, 3, 0]
    np.save("poses.npy", frames)
    return frames


@pytest.mark.parametrize(
    "form", [lambda a: a.astype("<f4"), lambda a: a.astype(">f8"), np.asfortranarray, lambda a: a[1]]
)
def test_reads_what_numpy_saves(poses, form):
    np.save("poses.npy", form(poses))
    assert furthest(solve(*ONTO_ITSELF, "--poses", "poses.npy"), form(poses)) < 1e-5
    assert np.load("solved.npy").dtype == np.float32


def test_an_obj_sequence_keeps_polygons_uvs_and_materials(poses):
    done = run(*ONTO_ITSELF, "--poses", "poses.npy", "-o", "out.%04d.obj")
    assert done.stdout == ""
    assert "\r" not in done.stderr, "a bar is drawn only on a terminal"
    points, faces = read_obj("out.0002.obj")
    assert furthest(points, poses[2]) < 1e-5
    assert faces == read_obj(HOUSE)[1]
    text = Path("out.0002.obj").read_text()
    assert re.findall("^vt .*", text, re.MULTILINE) == re.findall("^vt .*", HOUSE.read_text(), re.MULTILINE)
    assert Path(re.match("mtllib (.*)", text)[1]).samefile(SAMPLES / "house.mtl")
    assert info("out.%04d.obj")["frames"] == 3


def test_a_glb_follows_the_specification(poses):
    run(*ONTO_ITSELF, "--poses", "poses.npy", "--fps", 10, "-o", "out.glb")
    document, array = read_glb("out.glb")
    [sampler] = document["animations"][0]["samplers"]
    assert np.allclose(array(sampler["input"]).ravel(), [0, 0.1, 0.2])
    assert np.array_equal(array(sampler["output"]).reshape(3, 3), np.eye(3))
    for primitive in document["meshes"][0]["primitives"]:
        base, *targets = (item["POSITION"] for item in [primitive["attributes"], *primitive["targets"]])
        numbers = array(primitive["attributes"]["_PLIANT_VERTEX"]).ravel().astype(int)
        frames = np.array([array(base) + array(t) for t in targets])
        assert furthest(frames[:, numbers < 7], poses[:, numbers[numbers < 7]]) < 1e-5
        assert set(array(primitive["indices"]).ravel()) == set(range(len(numbers)))
        assert np.allclose(np.linalg.norm(array(primitive["attributes"]["NORMAL"]), axis=1), 1)
        for index in (base, *targets, sampler["input"]):
            assert document["accessors"][index]["min"] == array(index).min(0).tolist()
            assert document["accessors"][index]["max"] == array(index).max(0).tolist()


def test_several_targets_in_one_call(animals):
    source = (
        "transfer",
        "--source",
        animals / "dog.obj",
        "--poses",
        animals / "gallop.npy",
        "--rigidity",
        0.2,
    )
    Path("same.txt").write_text("".join(f"{v} {v}\n" for v in range(0, 5000, 100)))
    targets = {"dog": "same.txt", "sauropod": animals / "markers.txt"}
    run(
        *source,
        "--target",
        *(animals / f"{n}.obj" for n in targets),
        "--markers",
        *targets.values(),
        "--backend",
        "cpu",
        "-o",
        "{target}.npy",
    )
    for name, markers in targets.items():
        alone = solve(
            *source,
            "--target",
            animals / f"{name}.obj",
            "--markers",
            markers,
            "--memory",
            "1M",
            "--threads",
            1,
        )
        assert np.array_equal(np.load(f"{name}.npy"), alone)


def test_arap_meets_animated_handles_and_reports_each_iteration():
    arap = ("arap", HOUSE, "--handles", SAMPLES / "handles.csv", "--iterations", 7)
    frames = solve(*arap, "--tolerance", 0, "--report", "report.json", "--memory", 1)
    assert frames[:, 1].tolist() == [[2.5 + f / 4, 0.25, f / 2] for f in range(5)]
    report = json.loads(Path("report.json").read_text())
    assert (report["backend"], report["frames"]) == ("cpu", 5)
    history = report["solves"][4]["history"]
    assert len(history) == 7
    assert history[-1]["energy"] < history[0]["energy"]
    assert history[-1]["step"] < history[0]["step"]
    assert "did not converge in 7 iterations" in run(*arap, "--tolerance", 1e-12, "-o", "a.npy").stderr


def bad_files():
    text = HOUSE.read_text()
    np.save("nan.npy", np.where(np.arange(21).reshape(7, 3) == 10, np.nan, read_obj(HOUSE)[0]))
    np.save("shape.npy", np.zeros((7, 2)))
    np.save("ints.npy", np.zeros((7, 3), int))
    Path("cut.npy").write_bytes(Path("poses.npy").read_bytes()[:-5])
    Path("cut.obj").write_text(text[: text.index("v 2 0 -3") + 5])
    Path("nan.obj").write_text(text.replace("v 2 0 -3", "v 2 nan -3"))
    Path("markers.txt").write_text("0 0\n1 1\n2 70\n")
    Path("folder.npy").mkdir()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"--poses poses.npy {SAMPLES}/roof.stl", "roof.stl: it has 4 vertices, but .*house.obj has 7"),
        ("--poses poses.npy --markers markers.txt", "markers.txt:3: target vertex 70 is out of range"),
        ("--poses poses.npy nan.npy", "nan.npy: vertex 3 of frame 0 is NaN"),
        ("--poses poses.npy nan.obj", "nan.obj:9: .* NaN"),
        ("--poses poses.npy cut.obj", "cut.obj:9: .* cut short"),
        ("--poses cut.npy", "cut.npy: .* cut short"),
        ("--poses shape.npy", r"shape.npy: the array's shape is '\(7, 2\)'"),
        ("--poses ints.npy", "ints.npy: .* float32 or float64"),
        ("--poses missing.obj", "missing.obj: cannot be read"),
        ("--poses poses.npy -o missing/a.npy", "missing/a.npy: cannot be written"),
        ("--poses poses.npy -o folder.npy", "folder.npy: cannot be written: it is a folder"),
        ("--poses poses.npy -o poses.npy", "poses.npy: this is also an input"),
        ("--poses poses.npy --report missing/r.json", "missing/r.json: cannot be written"),
        ("--poses poses.npy --rigidity stiff", "neither a number nor a file"),
        ("--poses poses.npy --iterations 0", "--iterations 0: the least is 1"),
        ("--poses poses.npy --memory lots", "such as 512M"),
        ("--poses poses.npy --solver lu", r"auto\|cholesky\|cg"),
        ("--poses poses.npy --wrong", "--wrong"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(poses, arguments, message):
    bad_files()
    Path("out.0000.obj").write_text("earlier")
    before = sorted(Path().iterdir())
    output = [] if " -o " in arguments else ["-o", "out.%04d.obj"]
    # With so little memory, the first poses are written before a later one is found to be bad.
    done = run("--memory", 1, *ONTO_ITSELF, *arguments.split(), *output, status=2)
    assert re.search(message, done.stderr)
    assert sorted(Path().iterdir()) == before
    assert Path("out.0000.obj").read_text() == "earlier"


def test_an_interrupt_leaves_nothing(poses):
    os.mkfifo("late.obj")
    command = [PLIANT, *ONTO_ITSELF, "--poses", "poses.npy", "late.obj", "-o", "out.glb"]
    # Opening the pipe returns once the command, its output under way, waits for that pose.
    with subprocess.Popen(command) as process, Path("late.obj").open("w"):
        assert len(list(Path().iterdir())) > 2
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert sorted(path.name for path in Path().iterdir()) == ["late.obj", "poses.npy"]


def test_cuda_never_falls_back_and_auto_says_what_it_took(poses):
    no_gpu = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    command = (*ONTO_ITSELF, "--poses", "poses.npy", "-o", "a.npy")
    assert "unavailable" in run(*command, "--backend", "cuda", status=3, env=no_gpu).stderr
    assert not Path("a.npy").exists()
    assert " on cpu " in run(*command, env=no_gpu).stderr
    assert [d["available"] for d in json.loads(run("devices", "--json", env=no_gpu).stdout)] == [
        True,
        True,
        False,
    ]


def test_a_preview_shows_the_mesh():
    Path("square.obj").write_text("v 0 0 0 1 0 0\nv 1 0 0 1 0 0\nv 1 1 0 1 0 0\nv 0 1 0 1 0 0\nf 1 2 3 4\n")
    run("preview", "square.obj", "--azimuth", 0, "--elevation", 0, "--size", 100, "-o", "a.png")
    raw = Path("a.png").read_bytes()
    assert struct.unpack_from(">II", raw, 16) == (100, 100)
    rows = np.frombuffer(zlib.decompress(raw[41:-16]), np.uint8).reshape(100, 301)
    pixels = np.zeros((101, 101, 3), int)
    for y, x in np.ndindex(100, 100):
        left, up, corner = pixels[y + 1, x], pixels[y, x + 1], pixels[y, x]
        nearest = np.choose(
            np.abs(left + up - corner - np.array([left, up, corner])).argmin(0), [left, up, corner]
        )
        pixels[y + 1, x + 1] = (
            [0, left, up, (left + up) // 2, nearest][rows[y, 0]] + rows[y, 1 + 3 * x : 4 + 3 * x].astype(int)
        ) % 256
    assert (pixels[..., 0] > 2 * pixels[..., 1]).sum() == 90 * 90


def test_the_bundle_is_small_and_runs_when_moved():
    run(PLIANT, "packed", program=ROOT / "tools" / "bundle")
    folder = Path(shutil.move("packed", "moved")).resolve()
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 30e6
    outside = [
        line
        for line in run(folder / "bin/pliant", program="ldd").stdout.splitlines()
        if "=>" in line and str(folder) not in line
    ]
    assert all(re.match(r"\s*lib(c|m|dl|rt|pthread)\.so", line) for line in outside)
    assert re.search(r"\d\d passed, 0 failed", run("selftest", program=folder / "bin/pliant", env={}).stdout)


def test_the_examples_in_the_faces_page_run():
    text = (ROOT / "docs" / "faces.md").read_text().replace("\\\n", " ")
    commands = [shlex.split(line)[1:] for line in text.splitlines() if line.startswith("pliant ")]
    assert len(commands) >= 10
    for command in commands:
        run(*command)
    assert {path.name for path in Path().glob("*.png")} == set(re.findall(r"images/(\S+\.png)", text))


def test_the_examples_in_the_characters_page_run():
    text = (ROOT / "docs" / "characters.md").read_text()
    for command in [shlex.split(line)[1:] for line in text.splitlines() if line.startswith("pliant ")]:
        run(*command)
    assert {"sauropod.glb", "found.txt", "found.png"} <= {path.name for path in Path().iterdir()}


def test_a_large_glb_is_whole_whether_or_not_its_json_fits_the_room_left():
    points = np.random.default_rng(1).random((3, 150_000, 3), np.float32)
    np.save("cloud.npy", points)
    for name in ("a", "n" * 50_000):
        Path("rest.obj").write_text(f"o {name}\n" + "v 0 0 0\n" * 150_000 + "f 1 2 3\n")
        run("convert", "cloud.npy", "--mesh", "rest.obj", "-o", "a.glb")
        document, array = read_glb("a.glb")
        targets = document["meshes"][0]["primitives"][0]["targets"]
        np.testing.assert_array_equal([array(target["POSITION"]) for target in targets], points)
        bounds = document["accessors"][targets[2]["POSITION"]]
        assert (bounds["min"], bounds["max"]) == (points[2].min(0).tolist(), points[2].max(0).tolist())
