"""pliant creature."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from support import BACKENDS, PLIANT, SAMPLES, furthest, info, read_obj, run, solve

PIXELS = 160
ANGLES = np.linspace(0, 2 * np.pi, 80, endpoint=False)


@pytest.fixture(scope="session")
def pond(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pond")
    run("example", "creatures", "-o", folder)
    return folder


def centred(points):
    return (points - (points.min(0) + points.max(0)) / 2) / np.ptp(points, axis=0).max()


def silhouette(polygons):
    """Which pixels of the unit square lie in any of the polygons."""
    x, y = np.meshgrid(*2 * [np.linspace(-0.55, 0.55, PIXELS)])
    covered = np.zeros(x.shape, bool)
    for polygon in polygons:
        near = (
            (x >= polygon[:, 0].min())
            & (x <= polygon[:, 0].max())
            & (y >= polygon[:, 1].min())
            & (y <= polygon[:, 1].max())
        )
        (ax, ay), (bx, by) = polygon.T[:2, :, None], np.roll(polygon, 1, 0).T[:2, :, None]
        left = ((bx - ax) * (y[near] - ay) > (x[near] - ax) * (by - ay)) == (by > ay)
        covered[near] |= (((ay > y[near]) != (by > y[near])) & left).sum(0) % 2 == 1
    return covered


def overlap(drawing, shape):
    run("creature", drawing, "-o", "side.obj")
    points, faces = read_obj("side.obj")
    ours, theirs = silhouette(points[face] for face in faces), silhouette([centred(shape)])
    return (ours & theirs).sum() / (ours | theirs).sum()


def largest_subpath(svg):
    """Of the last path, with y up. Arcs count as chords, which is near enough for these files."""
    text = Path(svg).read_text()
    subpaths, at, control = [], 0j, None
    for command, arguments in re.findall(r"([a-zA-Z])([^a-zA-Z]*)", re.findall(r' d="([^"]*)"', text)[-1]):
        kind = command.lower()
        numbers = [float(n) for n in re.findall(r"-?(?:\d+\.?\d*|\.\d+)", arguments)]
        if kind == "z":
            at = subpaths[-1][0]
            continue
        for k, row in enumerate(
            np.reshape(numbers, (-1, {"m": 2, "l": 2, "h": 1, "v": 1, "c": 6, "s": 4, "a": 7}[kind]))
        ):
            origin = at if command == kind else 0j
            if kind in "hv":
                points = [
                    complex(origin.real + row[0], at.imag)
                    if kind == "h"
                    else complex(at.real, origin.imag + row[0])
                ]
            else:
                points = [
                    origin + complex(*pair) for pair in (row[5:] if kind == "a" else row).reshape(-1, 2)
                ]
            if kind == "m" and k == 0:
                subpaths.append([])
            if kind in "cs":
                b, c, d = points if kind == "c" else [at if control is None else 2 * at - control, *points]
                t = np.linspace(0, 1, 9)[1:]
                points = list(
                    (1 - t) ** 3 * at + 3 * t * (1 - t) ** 2 * b + 3 * t**2 * (1 - t) * c + t**3 * d
                )
            subpaths[-1] += points
            at, control = points[-1], c if kind in "cs" else None
    shape = np.array(max(subpaths, key=lambda z: abs((np.conj(z) * np.roll(z, 1)).imag.sum())))
    return np.stack([shape.real, shape.imag if "-0.100000" in text else -shape.imag], axis=1)


def test_the_svgs_creatures_cover_their_shapes(data):
    overlaps = {
        svg.stem: round(overlap(svg, largest_subpath(svg)), 3)
        for svg in sorted((data / "strokes/svg").iterdir())
    }
    assert len(overlaps) == 8 and np.median(list(overlaps.values())) >= 0.75


def test_real_sketches_become_creatures_or_say_why_not(data):
    done = [
        subprocess.run(
            [PLIANT, "creature", file, "--index", str(k), "-o", "a.npy"], capture_output=True, text=True
        )
        for file in sorted((data / "strokes/quickdraw").iterdir())
        for k in range(25)
    ]
    failures = [each for each in done if each.returncode != 0]
    assert len(done) == 150 and len(failures) <= 15
    assert all(each.returncode == 2 and "(drawing " in each.stderr for each in failures)


@pytest.mark.parametrize("seed", range(8))
def test_a_random_outline_is_covered_by_one_closed_skin_that_stays_closed(seed):
    waves = np.random.default_rng(seed).normal(size=(2, 6, 1)) * seed / 40
    radii = np.exp((waves[0] * np.cos(np.arange(6)[:, None] * ANGLES + 40 * waves[1])).sum(0))
    shape = np.stack([(1 + seed / 4) * radii * np.cos(ANGLES), radii * np.sin(ANGLES)], axis=1)
    np.savetxt("blob.csv", shape, delimiter=",")
    assert overlap("blob.csv", shape) > 0.75

    last = solve("creature", "blob.csv", "--frames", 40, "--target", 0, 1, 3)[-1]
    pairs = KDTree(last).query_pairs(2e-6, output_type="ndarray")
    joined = connected_components(coo_array((np.ones(len(pairs)), pairs.T), shape=(len(last),) * 2))[1]
    edges = [(joined[f[k - 1]], joined[f[k]]) for f in read_obj("side.obj")[1] for k in range(len(f))]
    # Every edge is met from the other side, but for the rims of two eyes and their pupils.
    assert len(set(edges) - {(b, a) for a, b in edges}) == 4 * 12


def test_every_form_of_point_list_gives_the_same_creature(pond):
    points = np.loadtxt(pond / "fish.csv", delimiter=",", skiprows=1)
    x, y = points.T.tolist()
    pairs = " ".join(map(str, points.ravel()))
    forms = {
        "a.json": json.dumps(points.tolist()),
        "b.json": json.dumps({"version": 1, "strokes": [[{"x": a, "y": b} for a, b in points.tolist()]]}),
        "c.ndjson": json.dumps({"drawing": [[x, [-b for b in y]]]}),
        "d.CSV": "stroke;y;x\r\n" + "".join(f"1;{b};{a}\r\n".replace(".", ",") for a, b in points),
        "e.svg": f'<svg fill="none" stroke="red"><polyline transform="scale(1 -1)" points="{pairs}"/></svg>',
    }
    expected = solve("creature", pond / "fish.csv")
    for name, text in forms.items():
        Path(name).write_text(text)
        assert furthest(solve("creature", name), expected) < 1e-6, name


def test_the_head_is_at_the_wider_end_unless_told_otherwise(pond):
    def travel(*options):
        frames = solve("creature", pond / "fish.csv", "--frames", 48, *options)
        return (frames[-1] - frames[0])[:, 0].mean()

    assert travel() > 0.5 and travel("--head", "left") < -0.5


@pytest.mark.parametrize("name", ["reef", "dragon"])
def test_a_kit_file_gives_its_parts_with_their_colours_and_motion(pond, name):
    arguments = ("creature", pond / "fish.csv", "--frames", 9, "--speed", 0)
    assert "warning" not in run(*arguments, "--kit", pond / f"{name}.json", "-o", "a.%d.obj").stderr
    frames = solve(*arguments, "--kit", name)
    assert furthest(read_obj("a.8.obj")[0], frames[8]) < 1e-5 < 1e-3 < abs(frames[0] - frames[8])[:, 2].max()
    assert np.ptp(solve(*arguments, "--kit", name, "--part-motion", 0)[..., 2], axis=0).max() < 1e-6
    assert info("a.0.obj")["vertex_colors"] and info("a.0.obj")["uv_sets"] == 1


def test_a_lake_repeats_by_seed_and_the_backends_agree(pond):
    # 21 frames at 24 a second are 100 steps.
    arguments = ("creature", pond / "fish.csv", "--count", 5, "--frames", 21, "--seed")
    lake = solve(*arguments, 7)
    assert np.array_equal(solve(*arguments, 7, "--threads", 1), lake)
    assert not np.array_equal(solve(*arguments, 8)[0, :9], lake[0, :9])
    assert max(furthest(solve(*arguments, 7, backend=backend), lake) for backend in BACKENDS) < 0.6e-4


def test_a_path_is_followed_and_the_construction_drawn():
    Path("path.txt").write_text("x y z\n3 0 0\n3 1 3\n-2 0 3\n")
    necks = solve(
        "creature",
        SAMPLES / "eel.svg",
        "--path",
        "path.txt",
        "--frames",
        400,
        "--fps",
        10,
        "--construction",
        "c.png",
    )[:, :16].mean(1)
    assert (KDTree(necks).query([[3, 0, 0], [3, 1, 3]])[0] < 1.05).all()
    assert np.linalg.norm(necks[-1] - [-2, 0, 3]) < 0.2
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "3,4\n3,4\n", "a.csv: it is a single dot"),
        ("a.csv", "0,0\n1,2\n5,10\n", "a.csv: it is a straight line"),
        ("a.csv", "0,0\n1,2\n2,0\n" * 70_000, "past the limit of 200000"),
        ("a.csv", "0,0\n1,2\n2,0\n" * 2_000, "scribble"),
        ("a.csv", "0,5,5\n1,9,0\n2,0,0\n", "a header such as index,x,y"),
        ("a.svg", '<svg>\n<path d="M0 0L1"/></svg>', "a.svg:2: in 'path': a number is needed"),
        ("a.svg", '<svg><g id="a"><use href="#a"/></g></svg>', "refer to themselves"),
        ("a.svg", "<svg><text>fish</text></svg>", "no visible path"),
        ("a.ndjson", '{"drawing": [[[1, 2], [1]]]}', "a.ndjson:1: drawing[0][1]: 2 numbers"),
    ],
    ids=range(9),
)
def test_a_drawing_that_gives_no_creature_says_why(name, text, message):
    Path(name).write_text(text)
    assert message in run("creature", name, "-o", "a.glb", status=2).stderr


def test_a_kit_with_a_missing_part_or_a_gap_says_so(pond):
    kit = {
        "version": 1,
        **{role: str(pond / f"reef-{role}.obj") for role in ("head", "body", "junction", "tail")},
    }
    for fin, status, message in (
        ({}, 2, 'k.json: "fin" is missing'),
        ({"fin": "no.obj"}, 2, "k.json: fin: no.obj"),
        ({"fin": {"mesh": str(SAMPLES / "house.obj"), "along": "+y"}}, 0, "gaps may show"),
    ):
        Path("k.json").write_text(json.dumps(kit | fin))
        assert (
            message
            in run("creature", pond / "fish.csv", "--kit", "k.json", "-o", "a.glb", status=status).stderr
        )
