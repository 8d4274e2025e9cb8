"""Solves that have to be right, and to say little, with no option."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import BACKENDS, furthest, run, solve, tube, warnings_of, write_obj

POINTS, FACES = tube()
BOTTOM, MIDDLE, TOP = np.arange(12), np.arange(180, 192), np.arange(360, 372)


def turned(points, degrees):
    """About y."""
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([[c, 0, -s], [0, 1, 0], [s, 0, c]])


def write_twist(top, bottom=None, every=1):
    rows = ["frame,vertex,x,y,z"]
    for ring, angles in ((TOP, top), (BOTTOM, np.zeros(len(top)) if bottom is None else bottom)):
        for frame, degrees in enumerate(angles):
            places = zip(ring[::every], turned(POINTS[ring[::every]], degrees), strict=True)
            rows += [f"{frame},{v},{x},{y},{z}" for v, (x, y, z) in places]
    Path("twist.csv").write_text("\n".join(rows))
    return ("arap", write_obj("tube.obj", POINTS, FACES), "--handles", "twist.csv")


def middle_angles(frames):
    arm = frames[:, MIDDLE[0]] - frames[:, MIDDLE].mean(1)
    return np.degrees(np.unwrap(np.arctan2(-arm[:, 2], arm[:, 0])))


@pytest.mark.parametrize(
    ("end", "every", "backend"), [(270, 1, backend) for backend in BACKENDS] + [(-300, 3, "cpu")]
)
def test_a_twist_passes_half_a_turn(end, every, backend):
    top = np.linspace(0, end, 7)
    # By symmetry, the middle turns half as far.
    assert np.abs(middle_angles(solve(*write_twist(top, every=every), backend=backend)) - top / 2).max() < 3


def test_a_twist_from_both_ends_does_not_depend_on_the_chunks():
    job = write_twist(np.linspace(0, 130, 40), np.linspace(0, -130, 40))
    frames = solve(*job)
    assert np.abs(middle_angles(frames)).max() < 3
    assert np.array_equal(solve(*job, "--memory", "200K"), frames)
    assert np.abs(middle_angles(solve(*job, "--no-warm-start"))).max() > 90


@pytest.mark.parametrize(
    ("top", "bottom"), [(np.linspace(0, 720, 20), np.linspace(0, 650, 20)), ([170, -20, 160, 30, -165], None)]
)
def test_a_spin_and_unrelated_samples_are_solved_frame_by_frame(top, bottom):
    job = write_twist(top, bottom)
    assert np.array_equal(solve(*job), solve(*job, "--no-warm-start"))


def with_cut(points):
    """The tube, cut along a line that ends inside it; and the vertices on each side."""
    side = np.arange(10, 20) * 12
    copies = dict(zip(side.tolist(), range(len(points), len(points) + len(side)), strict=True))
    faces = [[copies.get(v, v) for v in face] if face[0] % 12 == 11 else face for face in FACES]
    return np.concatenate([points, points[side]]), faces, side, list(copies.values())


def test_a_cut_for_uvs_stays_shut_under_handles():
    points, faces, side, copies = with_cut(POINTS)
    rows = [f"{v}" for v in BOTTOM] + [
        f"{v} {x + 0.5} {y - 0.3} {z}" for v, (x, y, z) in zip(TOP, turned(POINTS[TOP], 60), strict=True)
    ]
    Path("handles.txt").write_text("\n".join(rows))
    job = ("arap", write_obj("cut.obj", points, faces), "--handles", "handles.txt")
    [frame] = solve(*job)
    assert furthest(frame[side], frame[copies]) == 0
    assert (
        furthest(frame[: len(POINTS)], solve("arap", write_obj("whole.obj", POINTS, FACES), *job[2:])[0])
        < 1e-4
    )
    [as_face] = solve(*job, "--face", "on")
    assert furthest(as_face[side], as_face[copies]) > 1e-3


def bent(points):
    return points + np.stack(
        [0.3 * points[:, 1] ** 2, -0.5 * points[:, 0] * points[:, 1], 0 * points[:, 0]], 1
    )


def stout(points):
    return points * np.stack([(width := 1 + 2 * np.sin(np.pi * points[:, 1] / 2)), 0 * width + 1, width], 1)


def test_a_cut_opens_in_a_transfer_only_as_the_sources_does():
    points, faces, side, copies = with_cut(POINTS)
    opened = bent(points)
    opened[copies] += [0, 0, 0.05]
    np.save("poses.npy", [bent(points), opened])
    target = write_obj("stout.obj", stout(points), faces)
    source = write_obj("cut.obj", points, faces)
    shut, parted = solve("transfer", "--source", source, "--poses", "poses.npy", "--target", target)
    assert furthest(shut[side], shut[copies]) < 5e-4
    assert np.linalg.norm(parted[side] - parted[copies], axis=1).min() > 0.04

    np.save("poses.npy", [bent(POINTS)])
    Path("markers.txt").write_text("".join(f"{v} {v}\n" for v in range(0, len(POINTS), 7)))
    whole = ("--source", write_obj("whole.obj", POINTS, FACES), "--markers", "markers.txt")
    [frame] = solve("transfer", *whole, "--poses", "poses.npy", "--target", target)
    assert furthest(frame[side], frame[copies]) == 0


def test_arap_lists_no_option_that_needs_a_source():
    listed = run("arap", "--help").stdout
    assert "--ground" not in listed and "--match-pose" not in listed


def test_a_good_run_prints_one_line_and_keeps_its_remarks():
    points, faces, _, _ = with_cut(POINTS)
    Path("handles.txt").write_text("".join(f"{v}\n" for v in BOTTOM))
    job = ("arap", write_obj("cut.obj", points, faces), "--handles", "handles.txt", "-o", "a.obj")
    [line] = run(*job, "--report", "r.json").stderr.splitlines()
    assert line.startswith("wrote a.obj")
    report = json.loads(Path("r.json").read_text())
    assert report["warnings"] == [] and "joined 10 vertices" in report["notes"][0]
    assert f"note: {report['notes'][0]}" in run(*job, "--verbose").stderr


def test_a_doubt_is_a_warning_in_print_and_in_the_report():
    done = run(*write_twist([90]), "--iterations", 1, "-o", "a.obj", "--report", "r.json")
    [warning] = json.loads(Path("r.json").read_text())["warnings"]
    assert "did not converge" in warning and warnings_of(done) == [f"warning: {warning}"]


def test_a_fast_and_steady_twist_is_chained_too():
    job = write_twist([0, 110, 220, 330])
    assert np.array_equal(solve(*job), solve(*job, "--warm-start"))
