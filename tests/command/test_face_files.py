"""Shapes in a character's own file, the features that a file names, gaze, and takes."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from gallery.files import read_character
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from support import diagonal, info, read_glb, read_obj, run, write_json, write_obj


def transfer(data, target, shapes, output, *options, status=0):
    arkit = data / "heads/arkit"
    poses = [arkit / f"{name}.obj" for name in shapes]
    job = ["--source", arkit / "Neutral.obj", "--poses", *poses, "--target", target, "--blendshapes"]
    return run("transfer", *job, "--backend", "cpu", "-o", output, *options, status=status)


@pytest.fixture(scope="module")
def vroid(data, tmp_path_factory):
    """With all of ARKit's shapes, and the report."""
    folder = tmp_path_factory.mktemp("vroid")
    names = sorted(path.stem for path in (data / "heads/arkit").glob("[a-z]*.obj"))
    transfer(data, data / "rigs/vroid.glb", names, folder / "all.vrm", "--report", folder / "report.json")
    (folder / "all.glb").write_bytes((folder / "all.vrm").read_bytes())
    return folder / "all.glb", json.loads((folder / "report.json").read_text())["targets"][0]["shapes"]


def test_a_rigged_character_keeps_its_file_and_stays_small(data, vroid):
    before, after = (read_glb(path)[0] for path in (data / "rigs/vroid.glb", vroid[0]))
    for key in ("nodes", "skins", "materials", "images"):
        assert [each.get("name") for each in after[key]] == [each.get("name") for each in before[key]]
    assert vroid[0].stat().st_size < 8e6


def test_each_shape_is_measured(vroid):
    shapes = {shape["name"]: shape for shape in vroid[1]}
    assert len(shapes) == 51
    left, right = (eye["showing"] for eye in shapes["eyeBlinkLeft"]["eyes"])
    assert left < 0.05 and right == pytest.approx(1, abs=0.02)
    assert shapes["jawOpen"]["lips"] > 0.2 and shapes["browInnerUp"]["lips"] == pytest.approx(0, abs=0.01)
    assert max(shape["stretch"] for shape in shapes.values()) < 0.02
    assert max(shape["through"] for shape in shapes.values()) < 0.004


def test_blender_plays_a_take_on_it(data, blender, vroid):
    table = data / "heads/live-link-face.csv"
    run("convert", vroid[0], "--weights", table, "-o", "take.glb")
    rows = list(csv.DictReader(table.read_text().splitlines()))
    row = max(rows, key=lambda row: float(row["JawOpen"]))

    def seconds(stamp):
        return np.dot([float(field) for field in stamp["Timecode"].split(":")], [3600, 60, 1, 1 / 60])

    head = read_character(vroid[0])
    weights = {name.lower(): float(value) for name, value in row.items() if name != "Timecode"}
    for shape in head.shapes:
        shape.weight = weights.get(shape.name.lower(), shape.weight)
    expected = head.skin(head.world(), head.morphed())
    assert set(blender.load("take.glb").bones) >= set(info(data / "rigs/vroid.glb")["joints"])
    played = blender.play([seconds(row) - seconds(rows[0])]).vertices[0]
    assert KDTree(played).query(expected)[0].max() < 1e-4 * diagonal(expected)
    assert KDTree(played).query(read_character(vroid[0]).rest)[0].max() > 1e-3 * diagonal(expected)


@pytest.mark.parametrize(("name", "way"), [("eyeLookUpLeft", [0, 1]), ("eyeLookInLeft", [-1, 0])])
def test_an_eyeball_turns_about_its_centre(data, name, way):
    head = data / "faces/ict/identity000.obj"
    transfer(data, head, [name], "{shape}.obj")
    rest, shape = (read_obj(path)[0][21451:24591] for path in (head, f"{name}.obj"))
    left = rest[:, 0] > 0
    assert (shape[~left] == rest[~left]).all()
    before, after = (points[left] - points[left].mean(0) for points in (rest, shape))
    turn, misfit = Rotation.align_vectors(after, before)
    assert misfit < 1e-3
    gaze = turn.apply([0, 0, 1])[:2]
    assert 0.1 < gaze @ way < 0.6 and np.linalg.norm(gaze - (gaze @ way) * np.array(way)) < 0.05


@pytest.fixture(scope="module")
def heads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heads")
    run("example", "heads", "-o", folder)
    return folder


def open_jaw(heads, *options, status=0):
    job = ["--source", heads / "capture.obj", "--poses", heads / "capture-open.obj"]
    job += ["--target", heads / "head.obj", "--markers", heads / "capture-markers.txt"]
    return run("transfer", *job, "--backend", "cpu", "-o", "open.npy", *options, status=status)


def test_features_overrule_what_is_found(heads):
    rest = read_obj(heads / "head.obj")[0].astype(np.float32)
    open_jaw(heads)
    assert (np.load("open.npy")[0, -1] == rest[-1]).all()
    write_json("features.json", lower_teeth=[len(rest) - 1])
    open_jaw(heads, "--features", "features.json")
    assert np.linalg.norm(np.load("open.npy")[0, -1] - rest[-1]) > 0.005 * diagonal(rest)


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ({"eyes": [10**7]}, "vertex 10000000"),
        ({"eyes": ["Monocle"]}, "Monocle"),
        ({"nose": []}, "nose"),
        ({"mouth": {"upper": [0, 1], "lower": [0, 1, 2]}}, "two corners"),
    ],
)
def test_bad_features_are_refused(heads, features, cause):
    write_json("features.json", **features)
    assert cause in open_jaw(heads, "--features", "features.json", status=2).stderr


REST = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], float)
FACES = [[0, 1, 3], [0, 3, 2]]


def shape_file(name, vertex, height=1):
    points = REST.copy()
    points[vertex, 2] = height
    return write_obj(f"{name}.obj", points, FACES)


@pytest.fixture
def square():
    """Each of its two shapes lifts one corner by 1."""
    write_obj("rest.obj", REST, FACES)
    shapes = shape_file("eyeBlink_L", 0), shape_file("jawOpen", 1)
    run("convert", *shapes, "--mesh", "rest.obj", "--blendshapes", "-o", "square.glb")
    return "square.glb"


def test_both_spellings_of_a_side_are_one_shape(square):
    blink = shape_file("eyeBlinkLeft", 0, 2)
    assert "replaced 1" in run("convert", blink, "--mesh", square, "--blendshapes", "-o", "new.glb").stderr
    assert info("new.glb")["blendshapes"] == ["eyeBlink_L", "jawOpen"]
    assert read_character(Path("new.glb")).shape("eyeBlink_L")[:, 2].max() == 2


TAKES = {
    "timecode": "Timecode,BlendShapeCount,EyeBlinkLeft,JawOpen,HeadYaw\n"
    "23:59:59:30.000,3,0,0.5,9\n23:59:59:59.000,3,0.966667,0.016667,9\n"
    "00:00:00:00.000,3,1,0,9\n00:00:00:30.000,3,0.25,1,9\n",
    "frames": "frame,jaw_open,eyeBlink_L\n10,0.5,0\n22,0,1\n34,1,0.25\n",
    "per cent": "ms\teyeBlinkLeft\tjawOpen\n0\t0\t50\n500\t100\t0\n1000\t25\t100\n",
    "spreadsheet": '\ufeffTake 3;;\r\n\r\n"Time";"EyeBlinkLeft";"JawOpen";\r\n'
    "0;0;0,5;\r\n0,5;1;0;\r\n1;0,25;1;\r\n;;\r\n",
    "face cap": "info,version,1\nbs,eyeBlink_L,jawOpen\n"
    + "".join(f"k,{ms},{'0,' * 10}{a},{b}\n" for ms, a, b in [(0, 0, 0.5), (500, 1, 0), (1000, 0.25, 1)]),
}


@pytest.mark.parametrize("kind", TAKES)
def test_a_table_of_weights_becomes_a_clip(square, kind):
    Path("take.csv").write_text(TAKES[kind], encoding="utf-8", newline="")
    run("convert", square, "--weights", "take.csv", "-o", "take.glb")
    head = read_character(Path("take.glb"), "take")
    corners = [np.flatnonzero((head.rest == REST[v]).all(1))[0] for v in (0, 1)]
    heights = [head.pose(time)[corners, 2] for time in (0, 0.25, 0.5, 1)]
    assert np.allclose(heights, [[0, 0.5], [0.5, 0.25], [1, 0], [0.25, 1]], atol=1e-4)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("time,smile\n0,1\n", "no column is named for a blendshape"),
        ("time,jawOpen\n1,1\n0,1\n", "before that of the row above"),
        ("time,eyeBlink_L,eyeBlinkLeft\n0,1,1\n", "are one shape"),
        ("Timecode,jawOpen\n12:30,1\n", "is no timecode"),
        ("time,jawOpen\n0,0\n1,wide\n2,0\n", "wide"),
    ],
)
def test_a_bad_table_is_refused(square, table, cause):
    Path("take.csv").write_text(table)
    assert cause in run("convert", square, "--weights", "take.csv", "-o", "take.glb", status=2).stderr
    assert not Path("take.glb").exists()
