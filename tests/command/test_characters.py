"""Real characters onto each other, with no markers."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support import diagonal, read_obj, rms, run, solve, write_obj

FOX = "formats/gltf/Fox/Fox.gltf"
LION = "transfer/lion-poses/lion-reference.obj"
WALK = "characters/max_walk_low.glb"


def at_rest(path):
    run("convert", path, "--rest", "-o", "rest.obj")
    return read_obj("rest.obj")


def test_the_cat_drives_the_lion_close_to_the_published_poses(data):
    names = ("reference", "01", "02", "03", "04", "05", "06")
    cat = [data / f"transfer/cat-poses/cat-{name}.obj" for name in names]
    rest, *published = (read_obj(data / f"transfer/lion-poses/lion-{name}.obj")[0] for name in names)
    job = ("transfer", "--source", cat[0], "--target", data / LION, "--poses", *cat[1:])
    result = solve(*job, "--report", "report.json")
    cats = np.array([read_obj(name)[0][:, 1].min() for name in cat[1:]])
    assert (result[..., 1].min(1) > np.minimum(cats, 0) - 0.005 * np.ptp(rest[:, 1])).all()
    # The published poses know no floor, and go through it.
    apart = solve(*job, "--no-ground", "--no-contact") - published
    assert (rms(apart - apart.mean(1, keepdims=True)) / diagonal(rest)).mean() < 0.013
    assert json.loads(Path("report.json").read_text())["targets"][0]["markers"]["confidence"] > 0.5

    run("markers", "--source", cat[0], "--target", data / LION, "-o", "found.txt")
    assert np.array_equal(solve(*job, "--markers", "found.txt"), result)


@pytest.mark.parametrize(
    ("source", "target", "known"),
    [
        (FOX, LION, "markers-fox-lion.txt"),
        (WALK, "characters/brunette-t.glb", "markers-max-brunette.txt"),
        (WALK, "characters/makehuman-body.obj", "markers-max-makehuman.txt"),
    ],
)
def test_found_markers_keep_sides_when_the_target_is_turned_scaled_and_renumbered(
    data, source, target, known
):
    pairs = np.loadtxt(data / "characters" / known, int)
    points, faces = at_rest(data / target)
    random = np.random.default_rng(len(points))
    turn = np.eye(3)[random.permutation(3)] * random.choice([-1, 1], 3)
    order = random.permutation(len(points))
    number = np.argsort(order)
    write_obj("target.obj", 37 * points[order] @ (turn * np.linalg.det(turn)), [number[f] for f in faces])
    run("markers", "--source", data / source, "--target", "target.obj", "-o", "found.txt")
    found = np.loadtxt("found.txt", int, skiprows=1)

    # Each known marker has a found one near it, which should be near it on the target too.
    stored = at_rest(data / source)[0]
    nearest = np.linalg.norm(stored[pairs[:, 0], None] - stored[found[:, 0]], axis=2).argmin(1)
    apart = np.linalg.norm(points[pairs[:, 1]] - points[order[found[nearest, 1]]], axis=1)
    assert np.median(apart) < 0.05 * diagonal(points)


def test_a_ball_is_refused(data):
    ball = Path(__file__).parents[2] / "data/morphs/sphere.obj"
    done = run("correspond", "--source", ball, "--target", data / LION, "-o", "a.map", status=2)
    assert "too unlike" in done.stderr
    assert "--markers" in done.stderr


def test_a_walk_that_is_stored_in_mid_stride_starts_from_its_bind_pose(data):
    job = ("transfer", "--source", data / WALK, "--poses", data / WALK, "--method", "surface")
    done = run(*job, "--target", data / "characters/makehuman-body.obj", "--verbose", "-o", "a.npy")
    assert "bind pose" in done.stderr
    assert "turned 2 limbs" in done.stderr


def paws_of(rest, frames):
    """Each paw's frames. A paw is the lowest part of a quarter of the body, as seen from above."""
    low = np.flatnonzero(rest[:, 1] < rest[:, 1].min() + 0.06 * np.ptp(rest[:, 1]))
    sides = rest[low][:, [0, 2]] > (rest[low].min(0) + rest[low].max(0))[[0, 2]] / 2
    return [frames[:, low[sides @ [1, 2] == quarter]] for quarter in range(4)]


def contact_steps(paw):
    """How far its lowest point moves over the floor, from each frame to the next."""
    lowest = (paw[:-1, :, 1] + paw[1:, :, 1]).argmin(1)
    return np.diff(paw, axis=0)[np.arange(len(lowest)), lowest][:, [0, 2]]


@pytest.mark.parametrize("clip", ["Run", "Walk"])
def test_planted_paws_keep_pace_with_the_foxs(data, clip):
    fox, lion = at_rest(data / FOX)[0], read_obj(data / LION)[0]
    run("convert", data / FOX, "--clip", clip, "--fps", 60, "-o", "poses.npy")
    job = ("transfer", "--source", data / FOX, "--poses", "poses.npy", "--target", data / LION)
    notes = run(*job, "--verbose", "-o", "grounded.npy").stderr
    ratio = float(re.search(r"travels (\S+) times", notes)[1])

    # The clips play on the spot, so the way that is walked is the floor that passes under the planted paws.
    paws = paws_of(fox, np.load("poses.npy"))
    down = np.array([paw[..., 1].min(1) for paw in paws]) < fox[:, 1].min() + 0.015 * np.ptp(fox[:, 1])
    planted = (down[:, :-1] & down[:, 1:])[..., None]
    way = ratio * (planted * [contact_steps(paw) for paw in paws]).sum(1)

    def slide(frames):
        own = (planted * [contact_steps(paw) for paw in paws_of(lion, frames)]).sum(1)
        return np.linalg.norm(own - way, axis=1).sum() / np.linalg.norm(way, axis=1).sum()

    slides = [slide(np.load("grounded.npy")), slide(solve(*job, "--no-ground"))]
    print("slide by default, and with --no-ground:", slides)
    assert slides[0] < 0.02 < slides[1]


@pytest.mark.parametrize(
    ("source", "clip", "target"),
    [
        (FOX, "Run", LION),
        (FOX, "Walk", "characters/cow-low-resolution.obj"),
        (WALK, "0", "characters/brunette-t.glb"),
    ],
)
def test_feet_reach_the_floor_and_do_not_sink(data, source, clip, target):
    heights = at_rest(data / target)[0][:, 1]
    job = ("transfer", "--source", data / source, "--poses", data / source, "--clip", clip)
    frames = solve(*job, "--target", data / target)
    assert abs(frames[..., 1].min() - heights.min()) < 0.005 * np.ptp(heights)
