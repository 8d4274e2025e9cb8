"""Ordinary files that are easy to take for something else."""

import struct
from pathlib import Path

import numpy as np
import pytest
from support import furthest, info, read_glb, read_obj, run, tube, warnings_of, write_obj

POINTS, FACES = tube(6, 5)
FRAMES = np.array([POINTS + np.outer(POINTS[:, 1] ** 2, [0.02 * f, 0, 0]) for f in range(6)], np.float32)
Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


@pytest.fixture(autouse=True)
def rest_mesh(in_scratch_folder):
    write_obj("tube.obj", POINTS, FACES)


def converted(*arguments):
    done = run("convert", *arguments, "-o", "out.npy")
    return np.load("out.npy"), warnings_of(done)


@pytest.mark.parametrize("mesh", [(), ("--mesh", "tube.obj")])
@pytest.mark.parametrize("name", ["vertices", "verts", "worldPositions", "walk"])
@pytest.mark.parametrize("other", ["normals", "vertex_normals", "vertexColors", "velocities"])
def test_an_npz_gives_its_points_and_not_their_other_data(mesh, name, other):
    np.savez("a.npz", **{other: np.ones((9, *POINTS.shape)), name: FRAMES})
    frames, warnings = converted("a.npz", *mesh)
    assert np.array_equal(frames, FRAMES) and not warnings


def test_the_animations_of_an_npz_are_clips():
    np.savez("a.npz", run=FRAMES[:4] * 2, rest=POINTS, walk=FRAMES, joints=np.zeros((6, 4, 3)))
    assert "read the array walk" in converted("a.npz")[1][0]
    run("convert", "a.npz", "--mesh", "tube.obj", "--clip", "all", "-o", "a.glb")
    assert [clip["name"] for clip in read_glb("a.glb")[0]["animations"]] == ["walk", "run"]
    assert furthest(converted("a.glb", "--clip", "run")[0], FRAMES[:4] * 2) < 1e-6


@pytest.mark.parametrize("kind", ["<i8", ">i4", "u2", "u1"])
@pytest.mark.parametrize("order", "CF")
def test_an_npz_keeps_its_faces(kind, order):
    np.savez_compressed("a.npz", faces=np.array(FACES, kind, order=order), vertices=POINTS)
    assert not warnings_of(run("convert", "a.npz", "-o", "a.obj"))
    points, faces = read_obj("a.obj")
    assert np.array_equal(points, POINTS) and faces == FACES


def test_an_npz_may_mix_triangles_with_quads_and_its_faces_are_checked():
    np.savez("a.npz", v=POINTS, f=[[0, 1, 2, -1], [0, 2, 3, 4]], walk=FRAMES)
    facts = info("a.npz")
    assert (facts["triangles"], facts["quads"], facts["frames"]) == (1, 1, 6)
    np.savez("a.npz", v=POINTS, f=np.add(FACES, 1))
    assert "numbered from 0" in run("info", "a.npz", status=2).stderr


@pytest.mark.parametrize("poses", [np.zeros((6, 156)), np.zeros((6, 24, 3))])
def test_a_body_models_angles_are_refused(poses):
    np.savez("a.npz", poses=poses, trans=np.zeros((6, 3)), betas=np.zeros(16), pose_body=np.zeros((6, 63)))
    assert "joint angles" in run("convert", "a.npz", "-o", "a.npy", status=2).stderr
    np.savez("a.npz", poses=FRAMES.reshape(6, -1))
    assert np.array_equal(converted("a.npz", "--mesh", "tube.obj")[0], FRAMES)


def write_cache(name, frames):
    count, vertices, _ = frames.shape
    if name.endswith(".mdd"):
        times = (np.arange(count) / 24).astype(">f4").tobytes()
        Path(name).write_bytes(struct.pack(">ii", count, vertices) + times + frames.astype(">f4").tobytes())
    else:
        np.save(name, frames)
    return name


def transferred(*poses, mesh="tube.obj"):
    done = run("transfer", "--source", mesh, "--target", mesh, "--poses", *poses, "-o", "out.npy")
    return np.load("out.npy"), warnings_of(done)


@pytest.mark.parametrize("name", ["a.mdd", "a.npy"])
def test_a_cache_with_z_up_is_stood_upright(name):
    frames, [warning] = transferred(write_cache(name, FRAMES @ Z_UP))
    assert furthest(frames, FRAMES) < 1e-5 and "--turn-poses none" in warning
    frames, warnings = transferred(name, "--turn-poses", "none")
    assert furthest(frames, FRAMES @ Z_UP) < 1e-5 and not warnings


@pytest.mark.parametrize("heading", [0, 90, 200])
@pytest.mark.parametrize("bend", [0.5, 2.5])
def test_a_cache_with_z_up_is_known_by_its_floor_in_any_pose(heading, bend):
    x, y, z = POINTS.T
    c, s = np.cos(np.radians(heading)), np.sin(np.radians(heading))
    bowed = []
    for curve in np.linspace(bend, bend + 0.3, 5) / 2:
        arm = 1 / curve - x
        across, up = 1 / curve - arm * np.cos(curve * y) - 0.6, arm * np.sin(curve * y)
        bowed.append(np.stack([c * across + s * z, up, c * z - s * across], 1))
    for given in (np.array(bowed) @ Z_UP, np.array(bowed)):
        assert furthest(converted(write_cache("a.mdd", given), "--mesh", "tube.obj")[0], bowed) < 1e-6


def test_a_cache_that_fits_both_ways_is_kept_with_a_warning():
    prone = np.array([POINTS] * 3) @ Z_UP
    prone[..., 1] -= prone[..., 1].min()
    frames, [warning] = converted(write_cache("a.npy", prone), "--mesh", "tube.obj")
    assert furthest(frames, prone) < 1e-6 and "--turn-poses x270" in warning


def test_a_cache_with_y_up_follows_a_mesh_with_z_up():
    frames, _ = transferred(write_cache("a.mdd", FRAMES), mesh=write_obj("z.obj", POINTS @ Z_UP, FACES))
    assert furthest(frames, FRAMES @ Z_UP) < 1e-5


def test_a_cache_that_does_not_show_its_axes_goes_by_the_others():
    upside_down = FRAMES * [-1, -1, 1]
    frames, _ = transferred(write_cache("a.mdd", upside_down @ Z_UP), write_cache("b.mdd", FRAMES @ Z_UP))
    assert furthest(frames, np.concatenate([upside_down, FRAMES])) < 1e-5


def test_crawling_sleeping_and_getting_up_are_not_taken_for_other_axes():
    crawling = (FRAMES - [0, 1, 0]) @ Z_UP + [0, 0.2, 0]
    getting_up = np.concatenate([FRAMES[:2] @ Z_UP, FRAMES[2:]])
    sleeping = FRAMES @ Z_UP.T
    for given in (crawling, sleeping, getting_up):
        assert furthest(transferred(write_cache("a.mdd", given))[0], given) < 1e-5


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("source,target,name\nn/a,0,foot\n3,3,heel\n19,22,belly\n9,8,neck", 2),
        ("source,target,name\n,,foot\n3,3,heel\n19,22,belly\n9,8,neck", 2),
        ("source;target;name\n?;?;foot\nx;1;toe\n3;3;heel\n19;22;belly\n9;8;neck", 2),
        ("name,source,target\nfoot,0,TBD\nheel,3,3\nbelly,19,22\nneck,9,8", 2),
        ("foot n/a 0\nheel 3 3\nbelly 19 22\nneck 9 8", 1),
        ("n/a 0\n3 3\n19 22\n9 8", 1),
    ],
)
def test_a_bad_first_row_is_no_title(text, line):
    Path("m.csv").write_text(text)
    meshes = ("--source", "tube.obj", "--target", "tube.obj")
    assert (
        f"m.csv:{line}:" in run("correspond", *meshes, "--markers", "m.csv", "-o", "a.map", status=2).stderr
    )


def textured(library, name=b"a.mtl", used=(b"one", b"two")):
    """The GLB of two triangles, its first image, and the warnings."""
    Path(name.decode(errors="surrogateescape").strip('"').lower()).write_bytes(library)
    faces = b"".join(b"usemtl " + material + b"\nf 1/1 2/1 3/1\n" for material in used)
    Path("a.obj").write_bytes(b"mtllib " + name + b"\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\n" + faces)
    done = run("convert", "a.obj", "-o", "a.glb", errors="replace")
    return read_glb("a.glb")[0], warnings_of(done)


@pytest.mark.parametrize(
    "name",
    [
        "Maps/My Skin.PNG",
        "'maps/my skin.png'",
        '"maps/my skin.png"',
        '-bm 1 "MAPS\\my skin.png"',
        '"C:\\Art\\Beside.png"',
    ],
)
def test_a_texture_is_found_as_on_windows(name):
    Path("maps").mkdir()
    for file in ("maps/my skin.png", "beside.png"):
        run("preview", "tube.obj", "--size", 16, "-o", file)
    _, warnings = textured(f"newmtl one\nmap_Kd {name}\nnewmtl two\n".encode(), b'"A.MTL"')
    file = Path("beside.png" if "Art" in name else "maps/my skin.png")
    assert file.read_bytes() in Path("a.glb").read_bytes() and not warnings
    assert "also an input" in run("preview", "a.obj", "-o", file, status=2).stderr


def test_names_that_are_not_utf8_stay_apart_and_are_blamed():
    latin = (b"Cr\xe8me", b"Cr\xeame")
    library = b"newmtl Cr\xe8me\nmap_Kd b\xe9ton.png\nnewmtl Cr\xeame\nKd 0 0 1\n"
    document, warnings = textured(library, used=latin)
    assert [material["name"] for material in document["materials"]] == ["Cr%E8me", "Cr%EAme"]
    assert any("ton.png' is missing; its name is not UTF-8" in line for line in warnings)
    _, warnings = textured(library, used=["Crème".encode()])
    assert any("'Crème' is in none" in line and "not UTF-8" in line for line in warnings)
    Path("a.obj").write_bytes(b"mtllib mod\xe8le.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    assert (
        "le.mtl is missing, so its materials are plain; its name is not UTF-8"
        in run("convert", "a.obj", "-o", "a.glb").stderr
    )


def test_a_mesh_far_from_the_origin_is_whole_in_a_npy():
    far = POINTS + np.array([4e6, 100, -3e6])
    frames, warnings = converted(write_obj("far.obj", far, FACES))
    assert np.array_equal(frames[0], far) and not warnings
    assert converted("tube.obj")[0].dtype == np.float32
    np.save("far.npy", [far, far])
    assert np.array_equal(converted("far.npy", "--mesh", "tube.obj")[0][1], far)
    np.save("far.npy", [POINTS, far])
    assert "floats blur them" in converted("far.npy", "--mesh", "tube.obj")[1][0]
    assert "floats blur them" in warnings_of(run("convert", "far.obj", "-o", "far.pc2"))[0]
