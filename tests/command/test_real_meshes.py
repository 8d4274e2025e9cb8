"""Every mesh in the test data, against the counts in that folder's README."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from support import diagonal, furthest, info, read_glb, read_obj, run, solve


def listed_meshes():
    if not os.environ.get("PLIANT_TEST_DATA"):
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="PLIANT_TEST_DATA is not set"))]
    data = Path(os.environ["PLIANT_TEST_DATA"]).resolve()
    meshes = []
    for line in (data / "README.md").read_text().splitlines():
        if line.startswith("## "):
            folder = data / line[3:]
        elif row := re.match(r"\| `(.+?)`(.*?) \| (\d+) \| (\d+) \| .+? \| (\d+) \| (.*?) \|", line):
            counts = {"vertices": int(row[3]), "faces": int(row[4]), "components": int(row[5])}
            for key, words in (
                ("boundary_edges", "boundary edges"),
                ("non_manifold_edges", "non-manifold edges"),
            ):
                if stated := re.search(rf"(\d+) {words}", row[6]):
                    counts[key] = int(stated[1])
            paths = (
                sorted(folder.glob(row[1].replace("-01.", "-0?."))) if "…" in row[2] else [folder / row[1]]
            )
            meshes += [pytest.param(path, counts, id=str(path.relative_to(data))) for path in paths]
    assert len(meshes) > 50
    return meshes


each_mesh = pytest.mark.parametrize(("path", "counts"), listed_meshes())


@each_mesh
def test_loads_and_survives_a_round_trip(path, counts):
    found = info(path)
    assert {key: found[key] for key in counts} == counts
    run("convert", path, "-o", "a.obj")
    run("convert", path, "-o", "b.ply")
    run("convert", "b.ply", "-o", "b.obj")
    points, faces = read_obj("a.obj")
    again = read_obj("b.obj")
    assert np.array_equal(again[0], points)
    assert again[1] == faces
    if path.suffix == ".obj":
        original = read_obj(path)
        assert np.array_equal(original[0], points)
        assert original[1] == faces

    run("convert", path, "--rest", "--bones", "none", "-o", "c.glb")
    run("convert", "c.glb", "-o", "c.obj")
    split, triangles = read_obj("c.obj")
    assert furthest(split[: len(points)], points) < 1e-6 * np.abs(points).max()
    # Each triangle lies within one polygon, and a polygon of n corners has n - 2 of them.
    assert len(triangles) == sum(len(face) - 2 for face in faces)
    place = [tuple(p) for p in points.astype(np.float32).tolist()]
    faces_at = {}
    for index, face in enumerate(faces):
        for vertex in face:
            faces_at.setdefault(place[vertex], set()).add(index)
    around = [faces_at.get(tuple(p), set()) for p in split.tolist()]
    assert set().union(*(within := [around[a] & around[b] & around[c] for a, b, c in triangles])) == set(
        range(len(faces))
    )
    assert all(within)


@each_mesh
@pytest.mark.parametrize("options", [(), ("--rigidity", 1)])
def test_comes_back_turned(path, counts, options):
    run("convert", path, "-o", "rest.obj")
    points = read_obj("rest.obj")[0]
    assert len(points) == counts["vertices"]
    turn = np.linalg.qr(np.random.default_rng(len(points)).normal(size=(3, 3)))[0]
    turned = points @ (turn * np.linalg.det(turn)) + diagonal(points)
    np.save("pose.npy", turned)
    result = solve("transfer", "--source", path, "--target", path, "--poses", "pose.npy", *options)
    assert furthest(result, turned) < 1e-4 * diagonal(points)


def test_a_gltf_keeps_its_materials_and_textures(data):
    source = data / "formats/gltf/MorphStressTest/MorphStressTest.gltf"
    run("convert", source, "--blendshapes", "-o", "a.glb")
    document, _ = read_glb("a.glb")
    original = json.loads(source.read_text())
    for key in ("materials", "textures", "samplers"):
        assert document[key] == original[key]
    assert document["meshes"][0]["extras"]["targetNames"] == original["meshes"][0]["extras"]["targetNames"]
    assert "TEXCOORD_1" in document["meshes"][0]["primitives"][0]["attributes"]
    for image in original["images"]:
        assert (source.parent / image["uri"]).read_bytes() in Path("a.glb").read_bytes()
