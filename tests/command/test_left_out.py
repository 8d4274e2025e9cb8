"""What a file holds is kept, or a note says that it is not."""

from pathlib import Path

import numpy as np
import pytest
from support import box_points, info, read_obj, run, solve, write_json, write_obj

CORNERS = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"


@pytest.mark.parametrize(
    "faces",
    [
        "f\u00a01 2\u00a03\n\u00a0f 1 3 4\n".encode(),
        b"f\xa01 2 3\nf 1\xa03 4\n",
        b"usemtl C:\\paints\\\nf 1 2 3\nf 1 3 4\n",
        b"f 1 2 3 # see C:\\\nf 1 \\\n 3 \\\n 4\n",
        b"g left \\\n right\nf 1 2 3 \\\nf 1 3 4\n",
    ],
)
def test_no_face_of_an_obj_vanishes(faces):
    Path("a.obj").write_bytes(CORNERS.encode() + faces)
    run("convert", "a.obj", "-o", "b.obj")
    assert read_obj("b.obj")[1] == [[0, 1, 2], [0, 2, 3]]


def test_an_objs_names_stay_as_they_are_and_its_unknown_lines_get_a_note():
    Path("a.obj").write_text(CORNERS + "usemtl\u00a0voilà\u00a0\u2013\ns off\nf 1 2 3\nface 1 3 4\n")
    assert info("a.obj")["materials"] == ["voilà\u00a0\u2013"]
    assert "1 statement that OBJ does not define, first 'face' on line 8" in run("info", "a.obj").stderr
    Path("a.obj").write_text("v0 0 1\n" + CORNERS + "f 1 2 3\n")
    assert "a.obj:1: 'v0' lacks a space" in run("info", "a.obj", status=2).stderr


def test_info_finds_a_nan_in_any_frame():
    frames = np.zeros((70, 2000, 3), np.float32)
    np.save("a.npy", frames)
    assert "unusable" not in info("a.npy")
    frames[63, 5, 1] = np.nan
    np.save("a.npy", frames)
    assert all(word in info("a.npy")["unusable"] for word in ("frame 63", "NaN"))


def test_corners_in_the_order_of_another_program_are_named():
    Path("a.obj").write_text(CORNERS)
    corners = box_points([2, 2, 2], -1, 2)
    write_json("t.json", size=[2, 2, 2], rest=corners[[0, 1, 3, 2, 4, 5, 7, 6]], moves=[])
    assert "out of order" in run("lattice", "a.obj", "--tool", "t.json", "-o", "b.obj", status=2).stderr


@pytest.mark.parametrize("in_scene", [False, True])
def test_a_tear_at_a_lattices_border_gets_a_note(in_scene):
    strip = np.array([[x, y, 0.5] for x in np.arange(0.05, 2, 0.1) for y in (0.4, 0.6)])
    write_obj("a.obj", strip, [[v, v + 2, v + 3, v + 1] for v in range(0, 38, 2)])
    affd = {
        "type": "affd",
        "object": {"type": "mesh", "file": "a.obj"},
        "tool": {"type": "tool", "file": "t.json"},
    }
    write_json("s.json", root=affd)

    def notes(plane, **keys):
        moves = [[plane, j, k, 0, 0, 0.25] for j in (0, 1) for k in (0, 1)]
        box = {"min": [0, 0, 0], "max": [1, 1, 1]}
        write_json("t.json", size=[3, 2, 2], basis="linear", box=box, moves=moves, **keys)
        command = ["animate", "s.json"] if in_scene else ["lattice", "a.obj", "--tool", "t.json"]
        return [line for line in run(*command, "-o", "b.npy").stderr.splitlines() if "warning" in line]

    [note] = notes(2)
    assert "20 of the 40 vertices" in note and "tears by up to 0.25" in note
    assert notes(1) == notes(2, outside="fade") == []


def test_points_within_a_cage_but_not_its_spline_get_a_note():
    cage = box_points([2, 3, 2], -1, 1)
    cage[cage[:, 1] == 0] *= 2
    # At its waist, the cage reaches to 2 and the spline to 5/3.
    np.save("p.npy", [[0, 0, 0], [1.6, 0, 0], [1.8, 0, 0], [2.1, 0, 0]])
    write_json("t.json", size=[2, 3, 2], rest=cage, deformed=cage + 1)
    said = run("lattice", "p.npy", "--tool", "t.json", "-o", "b.npy").stderr
    assert "2 of the 4 vertices" in said and "1 are within its control points" in said


FISH = "M10,50 L45,25 L85,45 L105,30 L105,70 L85,55 L45,75Z"
STRIPES = '<rect width="60" height="100"/><rect x="60" width="60" height="100"/>'


def svg(body):
    Path("a.svg").write_text(f'<svg viewBox="0 0 120 100">{body}</svg>')
    return "a.svg"


@pytest.mark.parametrize(
    "body",
    [
        f'<clipPath id="c"><path d="{FISH}"/></clipPath><g clip-path="url(#c)">{STRIPES}</g>',
        f'<defs><path id="p" fill="none" d="{FISH}"/><clipPath id="c"><use href="#p"/></clipPath></defs>'
        f"<g transform='scale(3)' style='clip-path: url(\"#c\")'>{STRIPES}</g>",
        f'<clipPath id="c" clipPathUnits="objectBoundingBox">'
        f'<path transform="scale(.0083333 .01)" d="{FISH}"/>'
        '</clipPath><rect x="7" width="120" height="100" clip-path="url(#c)"/>',
        f'<clipPath id="c"><rect width="120" height="100"/></clipPath><path clip-path="url(#c)" d="{FISH}"/>',
    ],
)
def test_a_clipped_drawing_has_its_clipping_paths_outline(body):
    fish = solve("creature", svg(f'<path d="{FISH}"/>'), "--head", "left")[0]
    clipped = solve("creature", svg(body), "--head", "left")[0]
    assert np.linalg.norm(fish[::7, None] - clipped, axis=-1).min(1).max() < 0.05
    np.testing.assert_allclose(np.ptp(clipped, axis=0), np.ptp(fish, axis=0), atol=0.03)


def test_what_an_svg_cannot_give_gets_a_note():
    body = f'<path mask="url(#m)" clip-path="circle(40%)" d="{FISH}"/><text>Fish</text>'
    for count in (1, 2):
        said = run("creature", svg(body), "--count", count, "-o", "a.npy").stderr
        assert all(word in said for word in ("masks are ignored", "clipping", "text is left out"))
