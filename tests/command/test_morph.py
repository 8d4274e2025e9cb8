"""pliant morph."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from support import (
    BACKENDS,
    ROOT,
    SAMPLES,
    diagonal,
    edges_of,
    furthest,
    info,
    lengths,
    read_obj,
    run,
    solve,
    write_obj,
)

FIGURES = ROOT / "data" / "morphs"
LIONS = "transfer/lion-poses/lion-{}.obj"


def centroids(path):
    points, faces = read_obj(path)
    centres = np.array([points[face].mean(0) for face in faces])
    centres -= centres.mean(0)
    return centres / np.linalg.norm(centres, axis=1).max()


def summed_distance(a, b, backend="cpu", power=1):
    """Of the matching that the command writes; `a` has at least as many facets."""
    solve("morph", a, b, "--frames", 1, "--power", power, "--matching", "m.npy", backend=backend)
    main = np.load("m.npy")
    assert len(set(main)) == len(main)
    return (np.linalg.norm(centroids(a)[main] - centroids(b), axis=1) ** power).sum()


def outlines(path):
    """The facets that have more than two distinct corners, each as its corners in order from the least."""
    points, faces = read_obj(path)
    found = []
    for face in faces:
        corners = [tuple(p) for p in points[face].round(6)]
        corners = [p for p, before in zip(corners, np.roll(corners, 1, 0), strict=True) if p != tuple(before)]
        if len(set(corners)) > 2:
            first = corners.index(min(corners))
            found.append(corners[first:] + corners[:first])
    return sorted(found)


def strain(points, a, b, edges):
    wanted = (lengths(a, edges) + lengths(b, edges)) / 2
    return abs(lengths(points, edges) / wanted - 1)


@pytest.mark.parametrize(
    ("a", "b"), list(itertools.permutations(["dodecahedron", "sphere", "vase", "cube", "triangles"], 2))
)
def test_facets_start_as_a_and_end_as_b(a, b):
    run("convert", FIGURES / "dodecahedron.obj", "-o", "triangles.glb")
    run("convert", "triangles.glb", "-o", "triangles.obj")
    a, b = ("triangles.obj" if name == "triangles" else FIGURES / f"{name}.obj" for name in (a, b))
    run("morph", a, b, "--frames", 3, "-o", "m.%d.obj")
    assert outlines("m.0.obj") == outlines(a)
    assert outlines("m.2.obj") == outlines(b)
    first, middle, last = (read_obj(f"m.{f}.obj")[0] for f in range(3))
    assert furthest(middle, (first + last) / 2) < 1e-8


@pytest.mark.parametrize(
    ("a", "b"), [("sphere", "vase"), ("dodecahedron", "sphere"), ("vase", "cube"), ("cube", "dodecahedron")]
)
def test_no_main_facet_crosses_itself(a, b):
    frames = solve("morph", FIGURES / f"{a}.obj", FIGURES / f"{b}.obj", "--frames", 9)
    run("morph", FIGURES / f"{a}.obj", FIGURES / f"{b}.obj", "--frames", 1, "-o", "faces.obj")
    main = [
        face
        for face in read_obj("faces.obj")[1]
        if all(len(np.unique(frames[f, face], axis=0)) > 2 for f in (0, -1))
    ]
    assert len(main) == min(info(FIGURES / f"{name}.obj")["faces"] for name in (a, b))
    for face in main:
        # Seen from its centre, each side of a facet that does not cross itself runs the same way round.
        spokes = frames[:, face] - frames[:, face].mean(1, keepdims=True)
        wedges = np.cross(spokes, np.roll(spokes, -1, 1))
        assert (wedges * wedges.sum(1, keepdims=True)).sum(-1).min() > -1e-9


@pytest.mark.parametrize("power", [1, 2])
def test_matching_is_near_scipys_exact_one(power):
    random = np.random.default_rng(1)
    a = write_obj("a.obj", random.normal(size=(2700, 3)), np.arange(2700).reshape(-1, 3).tolist())
    b = write_obj(
        "b.obj", random.uniform(size=(1800, 3)) * [3, 1, 0], np.arange(1800).reshape(-1, 3).tolist()
    )
    costs = cdist(centroids(a), centroids(b)) ** power
    assert 1 - 1e-9 <= summed_distance(a, b, power=power) / costs[linear_sum_assignment(costs)].sum() < 1.015


@pytest.mark.parametrize(
    ("a", "b", "optimum"),
    [
        ("transfer/cat-poses/cat-reference.obj", LIONS.format("reference"), 989.76),
        ("meshes/penguin.obj", "meshes/spot_triangulated.obj", 2118.97),
    ],
)
def test_real_meshes_match_near_their_known_optimum(data, a, b, optimum):
    assert optimum <= summed_distance(data / a, data / b) < 1.015 * optimum


def test_backends_find_matchings_that_are_as_good(data):
    points, faces = read_obj(data / "meshes/spot_quadrangulated.obj")
    a, b = data / "meshes/hand_lowres.obj", write_obj("b.obj", points, faces[::5])
    found = {backend: summed_distance(a, b, backend) for backend in BACKENDS}
    assert found == pytest.approx(dict.fromkeys(BACKENDS, found["cpu"]), rel=0.005)


def test_a_matching_is_reused_and_pairs_run_as_a_batch():
    cube, vase, sphere = (FIGURES / f"{name}.obj" for name in ("cube", "vase", "sphere"))
    run(
        "morph",
        cube,
        vase,
        sphere,
        vase,
        "-o",
        "a.npy",
        "-o",
        "b.npy",
        "--matching",
        "ma.npy",
        "--matching",
        "mb.npy",
        "--report",
        "r.json",
    )
    assert np.array_equal(solve("morph", sphere, vase), np.load("b.npy"))
    assert json.loads(Path("r.json").read_text())["distances"][1] == pytest.approx(
        summed_distance(sphere, vase)
    )
    np.save("same.npy", np.load("ma.npy").astype(">i4"))
    np.save("other.npy", np.load("ma.npy")[::-1])
    assert np.array_equal(solve("morph", cube, vase, "--use-matching", "same.npy"), np.load("a.npy"))
    assert not np.array_equal(solve("morph", cube, vase, "--use-matching", "other.npy"), np.load("a.npy"))


@pytest.mark.parametrize(
    ("matching", "message"),
    [
        ([0, 1, 2], "has 3 entries, but"),
        ([0, 1, 2, 3, 4, 12], "entry 5 of the matching is 12"),
        ([0, 1, 2, 3, 4, 4], "a second time"),
        ([0, 1, 2, 3, 4, -1], "entry 5 is -1"),
        ([0.5] * 6, "integers"),
    ],
)
def test_a_matching_that_does_not_fit_is_refused(matching, message):
    np.save("m.npy", matching)
    done = run(
        "morph",
        FIGURES / "cube.obj",
        FIGURES / "dodecahedron.obj",
        "--use-matching",
        "m.npy",
        "-o",
        "a.glb",
        status=2,
    )
    assert "m.npy: " in done.stderr and message in done.stderr


def test_facets_keep_the_materials_and_uvs_of_a():
    run("morph", SAMPLES / "house.obj", FIGURES / "vase.obj", "--frames", 1, "-o", "m.obj")
    assert all(info("m.obj")[key] == info(SAMPLES / "house.obj")[key] for key in ("materials", "uv_sets"))


@pytest.mark.parametrize("method", ["facets", "surface"])
def test_degenerate_meshes_give_a_result_or_an_error(method):
    points, faces = read_obj(FIGURES / "vase.obj")
    vase = write_obj("vase.obj", points, faces)
    for flat in (points * 0, points * [1, 0, 0], points * [1, 0, 1], points * [-1, 1, 1]):
        write_obj("flat.obj", flat, faces)
        assert np.isfinite(solve("morph", vase, "flat.obj", "--method", method, "--frames", 5)).all()
    write_obj("dot.obj", points * 0, faces)
    run("morph", "dot.obj", vase, "--method", method, "-o", "a.npy", status=0 if method == "facets" else 2)
    Path("empty.obj").write_text("# nothing\n")
    for bad in ("empty.obj", write_obj("cloud.obj", points, [])):
        assert bad in run("morph", vase, bad, "--method", method, "-o", "b.npy", status=2).stderr


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_surface_that_only_turns_and_grows_keeps_its_shape(backend):
    points, faces = read_obj(FIGURES / "vase.obj")
    # As triangle soup, with a vertex in no face.
    soup = np.concatenate([*(points[face] for face in faces), [[0.0, 1.2, 0]]])
    ends = np.cumsum([len(face) for face in faces])
    loose = [list(range(end - len(face), end)) for end, face in zip(ends, faces, strict=True)]
    turn = np.radians(170) * np.array([0.6, 0, 0.8])
    write_obj("a.obj", soup, loose)
    write_obj("b.obj", 3 * Rotation.from_rotvec(turn).apply(soup) + 5, loose)
    for t, frame in zip(
        np.linspace(0, 1, 5),
        solve("morph", "a.obj", "b.obj", "--method", "surface", "--frames", 5, backend=backend),
        strict=True,
    ):
        expected = (1 + 2 * t) * Rotation.from_rotvec(t * turn).apply(soup[:-1])
        assert furthest(frame[:-1] - frame[0], expected - expected[0]) < 1e-4
        assert len(np.unique(frame, axis=0)) == len(points) + 1


@pytest.mark.parametrize("degrees", [120, 180])
def test_loose_pieces_turn_as_one_body(degrees):
    points, faces = read_obj(FIGURES / "cube.obj")
    pieces = np.concatenate([points * (1 - k / 9) + [4 * k, k * k, 0] for k in range(4)])
    faces = [[v + 8 * k for v in face] for k in range(4) for face in faces]
    turned = Rotation.from_rotvec([0, degrees, 0], degrees=True).apply(pieces)
    meshes = write_obj("a.obj", pieces, faces), write_obj("b.obj", turned, faces)
    middle = solve("morph", *meshes, "--method", "surface", "--frames", 3)[1]
    assert abs(cdist(middle, middle) - cdist(pieces, pieces)).max() < 1e-4


def test_a_glb_warns_of_concave_facets():
    dart = write_obj("dart.obj", np.array([[0.0, 0, 0], [2, 1, 0], [0, 2, 0], [1, 1, 0]]), [[0, 1, 2, 3]])
    assert "concave" in run("morph", FIGURES / "cube.obj", dart, "-o", "a.glb").stderr
    assert "concave" not in run("morph", dart, FIGURES / "cube.obj", "-o", "a.glb").stderr


@pytest.mark.parametrize("turns", [0.9, 3])
def test_a_strip_rolls_up_the_long_way(turns):
    s, z = np.divmod(np.arange(402), 2)
    faces = [[v, v + 2, v + 3, v + 1] for v in range(0, 400, 2)]

    def rolled(amount):
        steps = np.exp(2j * np.pi * amount * np.arange(200) / 200) / 20
        curve = np.concatenate([[0], np.cumsum(steps)])[s]
        return np.stack([curve.real, curve.imag, z], axis=1)

    frames = solve(
        "morph",
        write_obj("a.obj", rolled(0), faces),
        write_obj("b.obj", rolled(turns), faces),
        "--method",
        "surface",
        "--frames",
        3,
    )
    assert abs(cdist(frames[1], frames[1]) - cdist(rolled(turns / 2), rolled(turns / 2))).max() < 1e-3


@pytest.mark.parametrize("pose", ["05", "04"])
def test_the_lion_keeps_its_edges_and_does_not_tear(data, pose):
    paths = [data / LIONS.format(name) for name in ("reference", pose)]
    (a, faces), (b, _) = map(read_obj, paths)
    edges = edges_of(faces)
    frames = solve("morph", *paths, "--method", "surface", "--frames", 21)
    assert max(furthest(frames[0], a), furthest(frames[-1], b)) < 1e-6
    ours, linear = (strain(middle, a, b, edges) for middle in (frames[10], (a + b) / 2))
    assert ours.mean() < linear.mean() / 4
    # A tear would draw some edge far past both of its ends' lengths, or move a vertex in a jump.
    assert (
        lengths(frames, edges) - np.maximum(lengths(a, edges), lengths(b, edges))
    ).max() < 0.01 * diagonal(a)
    assert np.linalg.norm(np.diff(frames, 2, axis=0), axis=-1).max() < 0.01 * diagonal(a)


@pytest.mark.parametrize("given", [True, False])
def test_markers_fit_one_skin_onto_another(animals, given):
    meshes = [animals / "dog.obj", animals / "sauropod.obj"]
    markers = ["--markers", animals / "markers.txt"] if given else []
    frames = solve("morph", *meshes, "--method", "surface", *markers, "--frames", 3)
    dog, sauropod = (read_obj(path)[0] for path in meshes)
    assert furthest(frames[0], dog) < 1e-6
    for one, other in ((frames[2], sauropod), (sauropod, frames[2])):
        assert KDTree(one).query(other)[0].mean() < 0.01 * diagonal(sauropod)
