"""What other programs need of a GLB: metres with y up, linear colours, few primitives and whole tables."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from support import SAMPLES, diagonal, furthest, info, read_glb, read_obj, run, write_obj
from test_engines import GRAPH, apart, frames_of, in_blender, write

FORMS = {
    "plain": (),
    "compressed": ("--compress",),
    "shapes": ("--max-error", 1e-4),
    "bones": ("--bones", 2, "--max-error", 1e-4),
    "blendshapes": ("--blendshapes",),
}
#: 1.8 m tall, in glTF's axes.
FIGURE = np.array([[0, 0, 0], [0.4, 0, 0], [0, 0, 0.2], [0, 1.8, 0]])
FACES = [[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]]
#: Centimetres in a unit; and the axes that point right, up and to the front, counted from 1.
FILES = {
    "y-up": (1, (1, 2, 3)),
    "z-up": (1, (1, 3, -2)),
    "inches-x-up": (2.54, (2, 1, -3)),
    "backwards": (100, (-1, 2, -3)),
    "left-handed": (1, (1, 3, 2)),
}


def write_fbx(centimetres, axes):
    """Writes FIGURE as figure.fbx, and returns what takes rows of metres to its numbers."""
    to_file = np.array([np.sign(a) * np.eye(3)[abs(a) - 1] for a in axes]) * 100 / centimetres
    settings = {"UnitScaleFactor": centimetres}
    for name, axis in zip(("CoordAxis", "UpAxis", "FrontAxis"), axes, strict=True):
        settings |= {name: abs(axis) - 1, name + "Sign": np.sign(axis)}
    stated = "\n".join(f'P: "{name}", "", "", "", {value}' for name, value in settings.items())
    points = ",".join(map(str, (FIGURE @ to_file).ravel()))
    corners = ",".join(f"{a},{b},{-1 - c}" for a, b, c in FACES)
    Path("figure.fbx").write_text(
        f"""; FBX 7.4.0 project file
FBXHeaderExtension: {{ FBXVersion: 7400 }}
GlobalSettings: {{ Properties70: {{ {stated} }} }}
Objects: {{
    Geometry: 1, "Geometry::", "Mesh" {{
        Vertices: *12 {{ a: {points} }}
        PolygonVertexIndex: *12 {{ a: {corners} }}
    }}
    Model: 2, "Model::figure", "Mesh" {{ }}
}}
Connections: {{
    C: "OO",2,0
    C: "OO",1,2
}}
"""
    )
    return to_file


def swaying(points, count=4):
    return points + np.arange(count)[:, None, None] * (0.1 * points[:, [1]] ** 2 * [1, 0, 0.5] + [0, 0, 1])


def edit_json(path, edit):
    raw = Path(path).read_bytes()
    document = read_glb(path)[0]
    edit(document)
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    rest = raw[20 + struct.unpack_from("<I", raw, 12)[0] :]
    head = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(rest), len(text), b"JSON")
    Path(path).write_bytes(head + text + rest)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("file", FILES)
def test_an_fbx_becomes_metres_with_y_up_and_poses_itself_again(file, form):
    to_file = write_fbx(*FILES[file])
    metres = swaying(FIGURE)
    np.save("sway.npy", metres @ to_file)
    write("convert", "sway.npy", "--mesh", "figure.fbx", *FORMS[form])
    assert furthest(frames_of("convert", "a.glb"), metres) < 2e-4
    again = frames_of("convert", "a.glb", "--mesh", "figure.fbx")
    assert furthest(again @ np.linalg.inv(to_file), metres) < 2e-4
    assert furthest(frames_of("convert", "figure.fbx", "--mesh", "a.glb"), FIGURE) < 1e-6


@pytest.mark.parametrize("form", ["shapes", "bones"])
def test_blender_shows_a_centimetre_figure_upright_in_metres(blender, form):
    np.save("sway.npy", swaying(FIGURE) @ write_fbx(*FILES["z-up"]))
    write("convert", "sway.npy", "--mesh", "figure.fbx", *FORMS[form])
    assert apart(in_blender(blender, {"sway": [3]})["sway"][0], swaying(FIGURE)[3]) < 2e-4


def test_options_state_the_units_of_a_mesh_that_has_none():
    to_file = write_fbx(*FILES["z-up"])
    write_obj("figure.obj", FIGURE @ to_file, FACES)
    np.save("sway.npy", swaying(FIGURE) @ to_file)
    stated = ("--meters-per-unit", 0.01, "--up-axis", "z")
    write("convert", "sway.npy", "--mesh", "figure.obj", *stated)
    assert furthest(frames_of("convert", "a.glb"), swaying(FIGURE)) < 1e-6
    assert furthest(frames_of("convert", "a.glb", "--mesh", "figure.obj"), np.load("sway.npy")) < 1e-4
    write_obj("metres.obj", FIGURE, FACES)
    assert furthest(frames_of("convert", "a.glb", "--mesh", "metres.obj"), swaying(FIGURE)) < 1e-6

    write("convert", "sway.npy", "--mesh", "figure.obj", "--bones", 1, output="rig.glb")
    np.save("still.npy", [FIGURE @ to_file] * 2)
    write("convert", "still.npy", "--mesh", "rig.glb", "--bones", "target", *stated)
    assert furthest(frames_of("convert", "a.glb", "--clip", "still"), FIGURE) < 1e-5


def test_a_glb_that_has_an_fbxs_own_numbers_still_poses_it():
    to_file = write_fbx(*FILES["z-up"])
    np.save("sway.npy", swaying(FIGURE) @ to_file)
    write("convert", "sway.npy", "--mesh", "figure.fbx", "--meters-per-unit", 1, "--up-axis", "y")
    assert furthest(frames_of("convert", "a.glb", "--mesh", "figure.fbx"), np.load("sway.npy")) < 1e-4


def test_a_crowd_of_instances_is_scaled_as_one():
    crowd = ("play", GRAPH, "run", "--count", 3, "--bones", 4)
    write(*crowd, output="same.glb")
    write(*crowd, "--meters-per-unit", 0.25)
    assert furthest(4 * frames_of("convert", "a.glb"), frames_of("convert", "same.glb")) < 1e-5


def colours_of(path):
    run("convert", path, "-o", "colours.obj")
    lines = Path("colours.obj").read_text().splitlines()
    return np.array([line.split()[4:7] for line in lines if line[:2] == "v "], float)


@pytest.fixture
def greys():
    """Every 8-bit level, on a strip."""
    levels = np.arange(256) / 255
    lines = [f"v {n // 2} {n % 2} 0 {c} {c} {1 - c}" for n, c in enumerate(levels)]
    Path("greys.obj").write_text("\n".join(lines + [f"f {n} {n + 1} {n + 2}" for n in range(1, 255)]) + "\n")
    return np.stack([levels, levels, 1 - levels], 1)


def test_vertex_colours_are_stored_in_linear_light(greys):
    write("convert", "greys.obj")
    document, array = read_glb("a.glb")
    stored = array(document["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"])
    assert stored[[0, 10, 128, 188, 255], 0] == pytest.approx([0, 0.003035, 0.215861, 0.502886, 1], abs=1e-6)
    assert np.all(stored[:, 3] == 1)


@pytest.mark.parametrize("form", [(), ("--compress",), ("--bones", 1)], ids=str)
def test_a_colour_is_the_same_from_a_glb_as_from_an_obj(greys, form):
    write("convert", "greys.obj", *form)
    assert np.abs(colours_of("a.glb")[:256] - greys).max() < 0.05 / 255


def test_the_srgb_colours_of_a_glb_from_an_earlier_pliant_are_read_as_they_were(greys):
    write("convert", "greys.obj")
    edit_json("a.glb", lambda document: document["asset"].pop("extras"))
    assert colours_of("a.glb")[128, 0] == pytest.approx(0.215861, abs=1e-6)
    edit_json("a.glb", lambda document: document["asset"].update(generator="another"))
    assert colours_of("a.glb")[128, 0] == pytest.approx(128 / 255, abs=1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shuffled", [False, True], ids=["apart", "sharing"])
def test_many_groups_become_several_meshes_and_come_back_in_order(blender, form, shuffled):
    random = np.random.default_rng(0)
    count = 600
    points = random.uniform(size=(count + 2 if shuffled else 3 * count, 3))
    faces = np.arange(count)[:, None] * (1 if shuffled else 3) + [0, 1, 2]
    faces = random.permutation(len(points))[faces] if shuffled else faces
    lines = [f"v {x} {y} {z}" for x, y, z in points]
    lines += [f"g part{n}\nf {a} {b} {c}" for n, (a, b, c) in enumerate(faces + 1)]
    Path("groups.obj").write_text("\n".join(lines) + "\n")
    np.save("sway.npy", swaying(points))
    write("convert", "sway.npy", "--mesh", "groups.obj", *FORMS[form])

    assert [len(mesh["primitives"]) for mesh in read_glb("a.glb")[0]["meshes"]] == [256, 256, 88]
    assert furthest(frames_of("convert", "a.glb"), swaying(points)) < 2e-4 * diagonal(points)
    run("convert", "a.glb", "--rest", "-o", "back.obj")
    assert read_obj("back.obj")[1] == faces.tolist()
    if form in ("plain", "blendshapes"):
        assert furthest(frames_of("convert", "a.glb", "--blendshapes"), swaying(points)) < 1e-6
    if form in ("plain", "shapes", "bones") and shuffled:
        [clip] = info("a.glb")["clips"]
        assert apart(in_blender(blender, {clip: [3]})[clip][0], swaying(points)[3]) < 2e-4 * diagonal(points)


def test_a_plain_lake_has_no_mesh_past_256_primitives():
    lake = ("creature", SAMPLES / "eel.svg", "--count", 260, "--frames", 2)
    run(*lake, "-o", "a.glb")
    sizes = [len(mesh["primitives"]) for mesh in read_glb("a.glb")[0]["meshes"]]
    assert max(sizes) == 256 < sum(sizes)
    wanted = frames_of(*lake)
    assert furthest(frames_of("convert", "a.glb")[:, : wanted.shape[1]], wanted) < 1e-6 * diagonal(wanted[0])


@pytest.mark.parametrize(("count", "sparse"), [(513, False), (2048, False), (2049, True)])
def test_the_table_of_weights_is_whole_while_it_is_small(count, sparse):
    write_obj("figure.obj", FIGURE, FACES)
    frames = FIGURE * np.linspace(1, 2, count)[:, None, None]
    np.save("grow.npy", frames)
    done = run("convert", "grow.npy", "--mesh", "figure.obj", "-o", "a.glb")
    document = read_glb("a.glb")[0]
    table = document["accessors"][document["animations"][0]["samplers"][0]["output"]]
    assert ("sparse" in table, "bufferView" not in table, "Unity" in done.stderr) == (sparse,) * 3
    assert furthest(frames_of("convert", "a.glb"), frames) < 1e-6


def test_a_transfer_between_rigged_files_warns_only_of_a_clip_that_it_picked(animals):
    for name in ("walk", "run"):
        np.save(f"{name}.npy", np.load(animals / "gallop.npy")[:6])
    clips = ("walk.npy", "run.npy", "--clip", "all")
    write("convert", *clips, "--mesh", animals / "dog.obj", "--bones", 8, output="source.glb")
    write("convert", "source.glb", "--rest", output="target.glb")
    job = ("transfer", "--source", "source.glb", "--poses", "source.glb", "--target", "target.glb")
    [warning, _] = run(*job, "-o", "a.glb").stderr.splitlines()
    assert "read the clip walk, and not run" in warning
    [line] = run(*job, "--clip", "run", "-o", "a.glb").stderr.splitlines()
    assert line.startswith("wrote a.glb")
