"""Maps drawn as matching colours, on flat grids with maps that the tests spell out."""

from pathlib import Path

import numpy as np
import pliant
import pytest
from PIL import Image
from support import run, write_json, write_obj

#: A map places colours only to within a triangle, so these are several times finer than the checker.
SIDE = 73
POINTS = np.array([[x, y, 0.0] for y in range(SIDE) for x in range(SIDE)])
CELLS = [v for v in range(SIDE * (SIDE - 1)) if v % SIDE < SIDE - 1]
TRIANGLES = np.array([t for v in CELLS for t in ([v, v + 1, v + SIDE + 1], [v, v + SIDE + 1, v + SIDE])])
ALL = np.arange(len(TRIANGLES))
JOB = [
    "preview",
    "a.map",
    "--source",
    "source.obj",
    "--target",
    "target.obj",
    "--azimuth",
    0,
    "--elevation",
    0,
]


def tiles(pairs, target=POINTS, target_triangles=TRIANGLES):
    """The source's and the target's. The source lies on its side, at half the size."""
    turn = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    write_obj("source.obj", POINTS @ turn / 2, TRIANGLES)
    write_obj("target.obj", target, target_triangles)
    write_json(
        "a.map",
        alignment={"rotation": turn.ravel(), "scale": 2, "translation": [0, 0, 0]},
        same_vertices=False,
        source={"vertices": len(POINTS), "triangles": TRIANGLES.ravel()},
        target={"vertices": len(target), "triangles": target_triangles.ravel()},
        pairs=np.transpose(pairs).ravel(),
    )
    run(*JOB, "-o", "a.png")
    return np.split(np.array(Image.open("a.png").convert("RGB"), int)[24:], 2, axis=1)


def coloured(tile):
    return np.ptp(tile, axis=2) > 20


def differing(a, b):
    return (np.abs(a - b).max(axis=2) > 25).mean()


def test_paired_places_look_alike_and_a_wrong_map_does_not():
    source, target = tiles([ALL, ALL])
    assert coloured(source).mean() > 0.75
    assert differing(source, target) < 0.01
    source, target = tiles([ALL[::-1], ALL])
    assert differing(source, target) > 0.5
    assert differing(source, target[::-1, ::-1]) < 0.1


def test_what_has_no_pair_is_grey():
    half = len(ALL) // 2
    source, target = tiles([ALL[:half], ALL[half:]])
    middle = len(source) // 2
    assert coloured(source)[middle + 2 :].mean() > 0.75 and not coloured(source)[: middle - 2].any()
    assert coloured(target)[: middle - 2].mean() > 0.75 and not coloured(target)[middle + 2 :].any()
    assert not coloured(np.concatenate(tiles([[], []]))).any()


def test_a_face_on_a_large_body_fills_its_tile():
    body = np.concatenate([POINTS, [[0, 0, 0], [SIDE, 0, 0], [0, -20 * SIDE, 0]]])
    _, target = tiles([ALL, ALL], body, np.concatenate([TRIANGLES, [len(POINTS) + np.arange(3)]]))
    assert coloured(target).mean() > 0.5


def test_python_draws_what_the_command_does():
    tiles([ALL, ALL])
    source, target, pairing = (
        pliant.read_mesh("source.obj"),
        pliant.read_mesh("target.obj"),
        pliant.read_map("a.map"),
    )
    pliant.write_map_preview("b.png", source, target, pairing, azimuth=0, elevation=0)
    assert Path("b.png").read_bytes() == Path("a.png").read_bytes()
    with pytest.raises(pliant.InputError, match=f"the map is for a target of {len(POINTS)}"):
        pliant.write_map_preview("c.png", source, pliant.Mesh(POINTS[:3], [[0, 1, 2]]), pairing)


def test_a_map_needs_its_own_meshes():
    tiles([ALL, ALL])
    assert "--source and --target" in run("preview", "a.map", "-o", "b.png", status=2).stderr
    assert "--target" in run(*JOB[:4], "-o", "b.png", status=2).stderr
    assert "one map" in run("preview", "source.obj", *JOB[2:], "-o", "b.png", status=2).stderr
    write_obj("target.obj", POINTS[:3], [[0, 1, 2]])
    run(*JOB, "-o", "b.png", status=2)
    assert not Path("b.png").exists()


@pytest.mark.parametrize(("aim", "word"), [(5, "5"), ((9, 20.5, 0), "9,20.5,0"), ("corner", "corner")])
def test_python_aims_and_draws_side_by_side_as_the_command_does(aim, word):
    write_obj("a.obj", POINTS, TRIANGLES[:-400].tolist())
    with Path("a.obj").open("a") as file:
        file.write("g corner\nf 1 2 80\n")
    mesh, frames = pliant.read_mesh("a.obj"), np.array([POINTS, POINTS * (1, 0.5, 1)])
    np.save("a.npy", frames)
    pliant.write_preview("ours.png", mesh, frames, aim=aim, beside=[mesh, (mesh, frames, 7)], tile_size=64)
    beside = "--beside", "a.obj", "a.npy", "--beside-mesh", "a.obj", "a.obj", "--aim", word, word, 7
    run("preview", "a.npy", "--mesh", "a.obj", *beside, "--size", 64, "--numbers", "off", "-o", "theirs.png")
    assert Path("ours.png").read_bytes() == Path("theirs.png").read_bytes()
    with pytest.raises(TypeError, match="aim must be"):
        pliant.write_preview("ours.png", mesh, aim=1.5)
