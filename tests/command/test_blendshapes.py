"""Named shapes: a file for each, and outputs that keep the target's own."""

from pathlib import Path

import numpy as np
import pytest
from support import contents, info, read_glb, read_obj, run, statuses, write_lines, write_obj

SIDE = 5
#: With digits that no float holds, far enough from the origin for that to show.
REST = np.array([[x / 3 + 70, y / 7, (x * y) % 3 / 11] for y in range(SIDE) for x in range(SIDE)])
QUADS = [[v, v + 1, v + SIDE + 1, v + SIDE] for v in range(SIDE * (SIDE - 1)) if v % SIDE < SIDE - 1]
TRANSFER = ["transfer", "--source", "rest.obj", "--backend", "cpu"]


def lifted(vertex, height=0.25):
    points = REST.copy()
    points[vertex, 2] += height
    return points


@pytest.fixture(autouse=True)
def shapes(in_scratch_folder):
    write_obj("rest.obj", REST, QUADS)
    for vertex, name in enumerate(["jawOpen", "blink", "smile"]):
        write_obj(f"{name}.obj", lifted(6 + vertex), QUADS)
    Path("out").mkdir()


def rig(path, *names):
    run("convert", *[f"{name}.obj" for name in names], "--mesh", "rest.obj", "--blendshapes", "-o", path)


def renamed(path, old, new):
    """Gives a GLB's shape another name, as long as the first."""
    assert len(old) == len(new)
    Path(path).write_bytes(Path(path).read_bytes().replace(f'"{old}"'.encode(), f'"{new}"'.encode()))


def morph_targets(path):
    document, array = read_glb(path)
    mesh = document["meshes"][0]
    targets = [array(target["POSITION"]) for target in mesh["primitives"][0]["targets"]]
    return dict(zip(mesh["extras"]["targetNames"], targets, strict=True))


def lines(path, key):
    return [line for line in Path(path).read_text().splitlines() if line.startswith(key + " ")]


@pytest.mark.parametrize("flags", [[], ["--blendshapes"]])
def test_each_shape_gets_a_file_with_the_targets_quads_and_uvs(flags):
    text = [f"v {x} {y} {z}" for x, y, z in (2 * REST).tolist()] + [
        f"vt {v / 32:g} 0.5" for v in range(len(REST))
    ]
    text += ["f " + " ".join(f"{v + 1}/{v + 1}" for v in quad) for quad in QUADS]
    Path("head.obj").write_text("\n".join(text) + "\n")
    job = [*TRANSFER, "--target", "head.obj", "--poses", "jawOpen.obj", "blink.obj", *flags]
    run(*job, "-o", "out/{target}-{shape}.obj")
    run(*job, "-o", "out/{shape}.ply")
    run(*job, "-o", "all.npy")
    run(*job, "-o", "numbered.%d.obj")
    assert sorted(contents("out")) == ["blink.ply", "head-blink.obj", "head-jawOpen.obj", "jawOpen.ply"]
    for frame, name in enumerate(["jawOpen", "blink"]):
        path = f"out/head-{name}.obj"
        np.testing.assert_allclose(read_obj(path)[0], np.load("all.npy")[frame], atol=1e-4)
        assert Path(path).read_text() == Path(f"numbered.{frame}.obj").read_text()
        assert (lines(path, "f"), lines(path, "vt")) == (lines("head.obj", "f"), lines("head.obj", "vt"))
        assert info(f"out/{name}.ply")["quads"] == len(QUADS)


def test_what_is_at_rest_keeps_its_digits_even_through_floats():
    np.save("wink.npy", lifted(6).astype(np.float32))
    run("convert", "rest.obj", "-o", "plain.obj")
    run("convert", "jawOpen.obj", "--mesh", "rest.obj", "-o", "out/{shape}.obj")
    run("convert", "wink.npy", "--mesh", "rest.obj", "-o", "out/{shape}.obj")
    for name in ["jawOpen", "wink"]:
        pairs = zip(lines(f"out/{name}.obj", "v"), lines("plain.obj", "v"), strict=True)
        assert [v for v, (a, b) in enumerate(pairs) if a != b] == [6]
    rig("rig.glb", "jawOpen")
    assert np.flatnonzero(morph_targets("rig.glb")["jawOpen"].any(axis=1)).tolist() == [6]


def test_one_frame_is_named_too():
    rig("rig.glb", "jawOpen", "blink")
    run("convert", "rig.glb", "--frame", 1, "-o", "out/{shape}.obj")
    assert list(contents("out")) == ["blink.obj"]


def test_no_name_leaves_the_folder():
    rig("rig.glb", "jawOpen", "blink")
    renamed("rig.glb", "jawOpen", "../a%2d")
    before = set(Path().iterdir())
    assert "does not suit a file" in run("convert", "rig.glb", "-o", "out/{shape}.obj").stderr
    assert (set(Path().iterdir()), sorted(contents("out"))) == (before, ["_._a_2d.obj", "blink.obj"])


def test_names_that_collide_are_refused_or_noted():
    rig("rig.glb", "blink", "smile")
    renamed("rig.glb", "blink", "a/bcd")
    renamed("rig.glb", "smile", "a:bcd")
    assert "would both be written" in run("convert", "rig.glb", "-o", "out/{shape}.obj", status=2).stderr
    assert not contents("out")
    renamed("rig.glb", "a:bcd", "A_bcd")
    assert "ignore case" in run("convert", "rig.glb", "-o", "out/{shape}.obj").stderr


@pytest.mark.parametrize("output", ["{shape}.glb", "{shape}.npy", "{shape}.%d.obj", "{shape}/a.obj"])
def test_a_name_that_cannot_work_is_refused(output):
    run("convert", "jawOpen.obj", "-o", "out/" + output, status=2)
    assert not contents("out")


def test_frames_without_names_are_refused():
    assert "no names" in run("convert", "rest.obj", "--rest", "-o", "out/{shape}.obj", status=2).stderr


def test_all_shapes_are_published_or_none():
    Path("out/jawOpen.obj").write_text("earlier")
    Path("smile.obj").write_text("v 0 0 0\n")
    job = [*TRANSFER, "--target", "rest.obj", "--poses", "jawOpen.obj", "blink.obj", "smile.obj"]
    run(*job, "--memory", 1, "-o", "out/{shape}.obj", status=2)
    assert contents("out") == {"jawOpen.obj": b"earlier"}


@pytest.mark.parametrize("poses", ["blink.obj", "bl*.obj", "rig.glb"])
def test_no_shape_replaces_an_input(poses):
    rig("rig.glb", "smile", "blink")
    before = Path("blink.obj").read_bytes()
    done = run(*TRANSFER, "--target", "blink.obj", "--poses", poses, "-o", "{shape}.obj", status=2)
    assert "also an input" in done.stderr
    assert Path("blink.obj").read_bytes() == before


def test_no_shape_replaces_another_output():
    rig("rig.glb", "blink")
    job = [*TRANSFER, "--target", "rest.obj", "smile.obj", "--poses", "rig.glb"]
    assert "two outputs" in run(*job, "-o", "out/{shape}.obj", "out/blink.obj", status=2).stderr
    assert not contents("out")


def test_a_batch_orders_and_skips_jobs_with_shapes():
    rig("rig.glb", "blink", "smile")
    write_lines(
        [
            ["convert", "rig.glb", "-o", "out/a-{shape}.obj"],
            ["convert", "jawOpen.obj", "-o", "out/b-{shape}.obj"],
            ["convert", "blink.obj", "-o", "out/b-{shape}.obj"],
            ["convert", "out/a-smile.obj", "out/b-blink.obj", "-o", "both.npy"],
        ]
    )
    run("batch", "jobs.jsonl")
    np.testing.assert_allclose(np.load("both.npy"), [lifted(8), lifted(7)], atol=1e-4)
    run("batch", "jobs.jsonl")
    assert statuses() == ["skipped"] * 4
    Path("out/a-blink.obj").unlink()
    run("batch", "jobs.jsonl")
    assert [status == "skipped" for status in statuses()] == [False, True, True, True]


@pytest.mark.parametrize(
    "first",
    [
        ["convert", "rig.glb", "-o", "out/{shape}.obj"],
        ["convert", "rig.glb", "-o", "out/x{shape}.obj"],
        ["convert", "rig.glb", "-o", "out/x.%02d.obj"],
        ["convert", "blink.obj", "-o", "out/{shape}.obj"],
        ["convert", "out/blink.obj", "-o", "a.npy"],
        ["convert", "out/*.obj", "-o", "a.npy"],
    ],
)
def test_a_batch_refuses_shapes_that_may_clash(first):
    rig("rig.glb", "blink")
    write_lines([first, ["convert", "rig.glb", "-o", "out/{shape}.obj"]])
    assert "writes it" in (said := run("batch", "jobs.jsonl", status=2).stderr) or "write this" in said
    assert not contents("out")


def test_the_targets_shapes_are_kept_in_their_places():
    rig("head.glb", "blink", "smile")
    write_obj("blink.obj", lifted(12), QUADS)
    run("convert", "head.glb", "--rest", "-o", "source.obj")
    job = [
        "transfer",
        "--source",
        "source.obj",
        "--target",
        "head.glb",
        "--poses",
        "jawOpen.obj",
        "blink.obj",
    ]
    assert "replaced 1 blendshape of head.glb: blink" in run(*job, "--blendshapes", "-o", "new.glb").stderr
    old, new = morph_targets("head.glb"), morph_targets("new.glb")
    assert list(new) == ["blink", "smile", "jawOpen"]
    np.testing.assert_array_equal(new["smile"], old["smile"])
    assert [new[name][:, 2].argmax() for name in new] == [12, 8, 6]
    for output in ["clip.glb", "cache.npy", "out/{shape}.obj"]:
        assert "left out the 2 blendshapes of head.glb" in run(*job, "--verbose", "-o", output).stderr


def test_the_frames_of_a_clip_are_not_kept_as_shapes():
    run("convert", "blink.obj", "smile.obj", "--mesh", "rest.obj", "-o", "clip.glb")
    run("convert", "jawOpen.obj", "--mesh", "clip.glb", "--blendshapes", "-o", "new.glb")
    assert list(morph_targets("new.glb")) == ["jawOpen"]
