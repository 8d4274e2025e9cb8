"""Films are read back by Pillow and ffmpeg, and morphs and lakes are held to closed forms."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from support import ROOT, run, solve

FIGURES = ROOT / "data" / "morphs"
BACKENDS = ("reference", "cpu", "cuda")
SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
FRONT = ("--azimuth", 0, "--elevation", 0, "--size", 100)


def picture(path):
    return np.asarray(Image.open(path).convert("RGB"), int)


def pictures(pattern):
    return np.array([picture(path) for path in sorted(Path().glob(pattern))])


def is_mostly(channel, pixels):
    return pixels[..., channel] > np.delete(pixels, channel, -1).max(-1) + 60


@pytest.fixture
def gallop(animals):
    return "preview", animals / "gallop.npy", "--mesh", animals / "dog.obj", "--size", 120


def test_a_gif_loops_with_the_pictures_and_the_length_of_its_frames(gallop):
    run(*gallop, "-o", "f.%03d.png")
    frames = pictures("f.*.png")
    for fps in (24, 100):
        done = run(*gallop, "--fps", fps, "-o", "film.gif")
        with Image.open("film.gif") as gif:
            shown = [
                (np.asarray(f.convert("RGB"), int), f.info["duration"]) for f in ImageSequence.Iterator(gif)
            ]
            assert gif.info["loop"] == 0
        assert abs(sum(time for _, time in shown) - 1000 * len(frames) / fps) <= 10
        assert ("50 a second" in done.stderr) == (fps == 100) and min(time for _, time in shown) >= 20
        if fps == 24:
            assert np.abs(np.array([pixels for pixels, _ in shown]) - frames).mean() < 0.7
    assert np.abs(frames[0] - frames[5]).mean() > 2


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_an_mp4_has_the_same_pictures_and_needs_ffmpeg(gallop):
    run(*gallop, "-o", "f.%03d.png")
    run(*gallop, "-o", "./-a: film.mp4")
    subprocess.run(["ffmpeg", "-v", "error", "-i", "file:-a: film.mp4", "back.%03d.png"], check=True)
    assert np.abs(pictures("back.*.png") - pictures("f.*.png")).mean() < 3
    assert "needs ffmpeg" in run(*gallop, "-o", "none.mp4", status=2, env={"PATH": "/nowhere"}).stderr
    assert not list(Path().glob("*none*"))


def test_a_texture_lies_as_its_coordinates_say():
    quarters = np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 255]]])
    Image.fromarray(quarters.repeat(8, 0).repeat(8, 1)).save("t.png")
    Path("m.mtl").write_text("newmtl m\nmap_Kd t.png\n")
    Path("a.obj").write_text(
        f"mtllib m.mtl\nusemtl m\n{SQUARE}vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n"
    )
    run("convert", "a.obj", "-o", "a.glb")
    for mesh in ("a.obj", "a.glb"):
        run("preview", mesh, *FRONT, "-o", "a.png")
        seen = picture("a.png")
        assert is_mostly(0, seen[30, 30]) and is_mostly(1, seen[30, 70]) and is_mostly(2, seen[70, 30])
    Path("t.png").write_text("no picture")
    assert "a texture is left out" in run("preview", "a.obj", "-o", "a.png").stderr


def test_the_camera_zooms_and_follows_and_the_floor_has_a_shadow(animals):
    Path("a.obj").write_text(SQUARE + "f 1 2 3 4\n")
    np.save(
        "slide.npy", [np.loadtxt(SQUARE.replace("v", "").split("\n")) + np.array([x, 0, 0]) for x in range(4)]
    )

    def film(*options):
        run("preview", "slide.npy", "--mesh", "a.obj", *options, "-o", "f.%d.png")
        return pictures("f.*.png")

    near, far = (np.ptp(film(*FRONT, "--floor", "off", "--zoom", zoom), axis=-1) > 25 for zoom in (1, 0.5))
    assert (near == near[0]).all() and near.sum() / far.sum() == pytest.approx(4, rel=0.1)
    still = np.ptp(film(*FRONT, "--follow", "off"), axis=-1) > 25
    assert (np.diff([np.nonzero(frame)[1].mean() for frame in still]) > 15).all()
    assert (film(*FRONT, "--numbers", "on") != film(*FRONT)).any(axis=(1, 2, 3)).all()

    def shadowed(floor):
        run("preview", animals / "dog.obj", "--elevation", 30, "--floor", floor, "-o", "dog.png")
        seen = picture("dog.png")
        return np.mean((np.ptp(seen, axis=2) < 5) & (seen[..., 0] < 190))

    assert shadowed("on") > 0.02 and shadowed("off") < 0.001


def write_squares(frames=4):
    """A small red square that slides over a large green one, whose middle is (4, 4)."""
    corners = np.loadtxt(SQUARE.replace("v", "").split("\n"))
    large, small = 8 * corners, corners + np.array([0, 0, 1])
    rows = [f"v {x} {y} {z} {c}\n" for each, c in ((large, "0 1 0"), (small, "1 0 0")) for x, y, z in each]
    Path("two.obj").write_text("".join(rows) + "g 1\nf 1 2 3 4\ng small\nf 5 6 7 8\n")
    np.save("two.npy", [np.vstack([large, small + np.array([2 * f, f, 0])]) for f in range(frames)])
    return "preview", "two.npy", "--mesh", "two.obj", *FRONT, "--floor", "off"


def box_of(mask):
    """Left, top, right and bottom."""
    rows, columns = np.nonzero(mask)
    return pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=1)


def test_the_camera_aims_at_a_part_a_vertex_or_a_point():
    job = write_squares()

    def red(*options):
        run(*job, *options, "-o", "f.%d.png")
        return [box_of(frame) for frame in is_mostly(0, pictures("f.*.png"))]

    # A tile of 100 pixels shows what it fits on 90: the small square, or 8 units.
    assert red("--aim", "small") == [[5, 5, 95, 95]] * 4
    assert red("--aim", 4, "--zoom", 4) == [[50, 5, 95, 50]] * 4
    unit = 90 / 8
    slide = [
        [50 + (2 * f + 1) * unit / 2, 50 - (f + 1) * unit / 2, 50 + (2 * f + 2) * unit / 2, 50 - f * unit / 2]
        for f in range(4)
    ]
    assert red("--aim", "-1,0,0", "--zoom", 0.5) == slide
    # The large square's group is called 1, and the small one starts in its corner.
    assert red("--aim", 1)[0] == [5, 95 - unit, 5 + unit, 95]
    for aim, message in (("nose", "called 'nose' to aim at; it has 1, small"), (8, "no vertex 8")):
        assert message in run(*job, "--aim", aim, "-o", "a.png", status=2).stderr


def test_files_stand_side_by_side_frame_for_frame_at_their_own_scales():
    job = write_squares()
    run(*job, "-o", "alone.%d.png")
    run(*job, "--aim", "small", "-o", "near.%d.png")
    alone, near = pictures("alone.*.png"), pictures("near.*.png")
    np.save("short.npy", 128 * np.load("two.npy")[:2])
    beside = "--beside", "short.npy", "--beside-mesh", "two.obj"
    done = run(*job, *beside, "-o", "both.%d.png")
    assert "short.npy: it has 2 frames, and two.npy has 4" in done.stderr
    both = np.concatenate([alone, alone[[0, 1, 1, 1]]], axis=2)
    assert np.abs(pictures("both.*.png") - both).max() <= 1
    run(*job, *beside, "--columns", 1, "--numbers", "off", "-o", "sheet.png")
    assert np.abs(picture("sheet.png") - np.vstack(both)).max() <= 1
    run(*job, *beside, "-o", "both.gif")
    with Image.open("both.gif") as gif:
        assert (gif.size, gif.n_frames) == ((200, 100), 4)
    done = run(*job, "--beside", "two.obj", "--aim", "small", "1", "-o", "aimed.%d.png")
    assert "warning" not in done.stderr
    np.testing.assert_array_equal(pictures("aimed.*.png"), np.concatenate([near, alone[[0] * 4]], axis=2))
    for wrong, message in (
        (("--beside", "two.obj", "two.obj", "--beside-mesh", "two.obj"), "one for each file"),
        (("--aim", "small", "small"), "one place for all"),
        (("--beside", *["two.obj"] * 16), "at most 15"),
    ):
        assert message in run(*job, *wrong, "-o", "a.png", status=2).stderr


def test_lattices_and_handles_are_drawn():
    run("tool", FIGURES / "cube.obj", "--margin", 0.2, "-o", "box.json")
    Path("pins.txt").write_text("0\n1\n2\n3\n")
    counts = []
    for options in ((), ("--tool", "box.json", "--handles", "pins.txt")):
        run("preview", FIGURES / "cube.obj", *options, "-o", "a.png")
        seen = picture("a.png")
        counts.append((is_mostly(2, seen).sum(), (is_mostly(0, seen) & (seen[..., 1] < 75)).sum()))
    assert counts[1][0] > 500 > 0 == counts[0][0] and counts[1][1] > counts[0][1] + 30


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_morph_eases_and_staggers(backend):
    pair = "morph", FIGURES / "sphere.obj", FIGURES / "vase.obj", "--frames", 9
    run(*pair, "--matching", "main.npy", "-o", "plain.npy")
    first, last = np.load("plain.npy")[[0, -1]].astype(float)
    moves = np.linalg.norm(last - first, axis=1) > 0.05
    t = np.linspace(0, 1, 9)[:, None]

    def shares(*options):
        frames = solve(*pair, "--use-matching", "main.npy", *options, backend=backend)
        return ((frames - first) * (last - first)).sum(2)[:, moves] / ((last - first) ** 2).sum(1)[moves]

    assert np.abs(shares("--ease") - t * t * (3 - 2 * t)).max() < 1e-4
    staggered = shares("--stagger", 0.5)
    delays = 1 - staggered[4]
    assert np.abs(staggered - np.clip(2 * t - delays, 0, 1)).max() < 1e-4
    assert min(np.corrcoef(delays, first[moves, axis])[0, 1] for axis in range(3)) < -0.98


@pytest.mark.parametrize("method", ["facets", "surface"])
def test_a_morph_matches_sizes_and_blends_colours(method):
    corners = np.loadtxt(SQUARE.replace("v", "").split("\n"))
    for name, points, color in (("a", corners, "1 0 0"), ("b", 100 * corners + 7, "0 0 1")):
        Path(f"{name}.obj").write_text(
            "".join(f"v {x} {y} {z} {color}\n" for x, y, z in points) + "f 1 2 3 4\n"
        )
    pair = "morph", "a.obj", "b.obj", "--method", method, "--frames", 5
    assert "100 times the size of a.obj; --match-size" in run(*pair, "-o", "far.npy").stderr
    assert "only a sequence" in run(*pair, "--blend-colors", "-o", "no.glb", status=2).stderr
    run(*pair, "--match-size", "--blend-colors", "-o", "m.%d.obj")
    for f in range(5):
        rows = np.loadtxt(
            [line[2:] for line in Path(f"m.{f}.obj").read_text().splitlines() if line.startswith("v ")]
        )
        np.testing.assert_allclose(
            rows[:, :6], np.c_[corners, np.tile([1 - f / 4, 0, f / 4], (4, 1))], atol=1e-4
        )
    run("preview", "m.%d.obj", *FRONT, "-o", "m.%d.png")
    assert is_mostly(0, picture("m.0.png")[50, 50]) and is_mostly(2, picture("m.4.png")[50, 50])


def test_creatures_vary_in_colour_and_swim_as_before():
    run("example", "creatures", "-o", ".")
    rows = []
    for options in ((), ("--vary-colors",)):
        run("creature", "fish.csv", "--count", 3, *options, "-o", "lake.obj")
        rows.append(
            np.loadtxt(
                [line[2:] for line in Path("lake.obj").read_text().splitlines() if line.startswith("v ")]
            )
        )
    np.testing.assert_array_equal(rows[0][:, :3], rows[1][:, :3])
    plain, varied = ([third[:, 3:6].mean(0) for third in np.array_split(each, 3)] for each in rows)
    assert np.ptp(plain, axis=0).max() < 0.08 and np.ptp(varied, axis=0).min() > 0.15
