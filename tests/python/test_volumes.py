"""ARAP on tetrahedra, and their files."""

import pickle
import struct

import igl
import numpy as np
import pliant
import pytest
from common import arched, solid_bar
from scipy.spatial.transform import Rotation
from support import ROOT, run

BACKENDS = ["reference", "cpu"]
POINTS, TETRAHEDRA = solid_bar(3, 15)
BAR = pliant.TetMesh(POINTS, TETRAHEDRA)
ENDS = np.flatnonzero((POINTS[:, 2] == 0) | (POINTS[:, 2] == 5))
BENT = arched(POINTS, np.pi / 2)[ENDS]


def volumes(points):
    return np.linalg.det(points[TETRAHEDRA[:, 1:]] - points[TETRAHEDRA[:, :1]]) / 6


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_bent_bar_keeps_its_volume(backend):
    shape = pliant.Arap(BAR, ENDS).apply(BENT, backend=backend)
    ratios = volumes(shape) / volumes(POINTS)
    assert ratios.min() > 0.5
    assert ratios.mean() == pytest.approx(1, abs=0.03)
    np.testing.assert_allclose(shape, arched(POINTS, np.pi / 2), atol=0.1)


def test_it_ends_where_libigl_does():
    data = igl.ARAPData()
    data.energy, data.max_iter = igl.ARAP_ENERGY_TYPE_ELEMENTS, 600
    oriented = np.where(volumes(POINTS)[:, None] > 0, TETRAHEDRA, TETRAHEDRA[:, [1, 0, 2, 3]])
    igl.arap_precomputation(POINTS, oriented, 3, ENDS.astype(np.int32), data)
    expected = igl.arap_solve(BENT, data, arched(POINTS, np.pi / 2))
    for solver in ("cholesky", "cg"):
        np.testing.assert_allclose(
            pliant.Arap(BAR, ENDS, solver=solver, tolerance=1e-6).apply(BENT), expected, atol=2e-3
        )


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_rigid_motion_takes_no_iterations_and_carries_a_surface(backend):
    riders = np.random.default_rng(1).uniform([-0.6, -0.6, -0.1], [0.6, 0.6, 5.1], (200, 3))
    turns = Rotation.random(9, 1).as_matrix()
    expected = np.vstack([POINTS, riders]) @ turns + [5, 6, 7]
    solution = pliant.Arap(BAR, ENDS, surface=riders).solve(expected[:, ENDS], backend=backend)
    np.testing.assert_allclose(solution.frames, expected, atol=5e-5)
    assert solution.iterations.max() <= 2


def test_a_rider_lies_in_its_own_tetrahedron():
    random = np.random.default_rng(2)
    weights = random.dirichlet([0.3] * 4, len(TETRAHEDRA))[..., None]
    frame = pliant.Arap(BAR, ENDS, surface=np.sum(weights * POINTS[TETRAHEDRA], 1)).apply(BENT)
    np.testing.assert_allclose(frame[len(POINTS) :], np.sum(weights * frame[TETRAHEDRA], 1), atol=1e-5)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_stretch_is_shared_as_springs_in_a_row_share_it(backend):
    rigidity = np.where(POINTS[:, 2] < 2.5, 1.0, 4.0)
    frame = pliant.Arap(BAR, ENDS, rigidity=rigidity).apply(POINTS[ENDS] * [1, 1, 1.1], backend=backend)
    strains = np.diff(frame[:, 2].reshape(16, -1).mean(1)) * 3 - 1
    assert strains[2] / strains[12] == pytest.approx(4, 0.01)


def test_a_stiff_part_does_not_stop_short():
    rigidity = np.where(np.abs(POINTS[:, 2] - 2.5) < 1.5, 100.0, 1)
    positions = POINTS[ENDS] + np.outer(POINTS[ENDS, 2], [0.05, 0.03, 0])
    ends = [
        pliant.Arap(BAR, ENDS, rigidity=rigidity, iterations=3000, tolerance=t).apply(positions)
        for t in (1e-5, 0)
    ]
    np.testing.assert_allclose(*ends, atol=1e-3)


def test_elements_that_are_inside_out_agree_with_an_svd():
    random = np.random.default_rng(3)
    handles = np.flatnonzero(random.random(len(POINTS)) < 0.7)
    positions = POINTS[handles] + random.normal(0, 0.15, (9, len(handles), 3))
    plan = pliant.Arap(BAR, handles, iterations=3, tolerance=0, acceleration="none")
    expected = plan.solve(positions, backend="reference", history=True, chain=False)
    assert np.mean(volumes(expected.frames[0]) / volumes(POINTS) < 0) > 0.05
    found = plan.solve(positions, backend="cpu", history=True, chain=False)
    np.testing.assert_allclose(found.frames, expected.frames, atol=5e-4)
    np.testing.assert_allclose(found.energy, expected.energy, 1e-4)


def test_a_frame_has_the_same_bits_alone_and_on_any_threads():
    points, tetrahedra = solid_bar(7, 30)
    ends = np.flatnonzero((points[:, 2] == 0) | (points[:, 2] == points[:, 2].max()))
    positions = np.array([arched(points, angle)[ends] for angle in np.linspace(0.2, 2, 9)])
    plan = pliant.Arap(pliant.TetMesh(points, tetrahedra), ends, iterations=20, tolerance=0)
    expected = plan.apply(positions, backend="cpu", chain=False)
    for threads in (1, 2):
        assert np.array_equal(plan.apply(positions[7], backend="cpu", threads=threads), expected[7])
    assert np.array_equal(plan.apply(positions[:3], backend="cpu"), expected[:3])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("frames", [(), (3,)])
def test_gradients_agree_with_central_differences(backend, frames):
    random = np.random.default_rng(4)
    rigidity, riders = random.uniform(0.5, 2, len(POINTS)), [[0.1, 0.2, 2], [0.55, 0, 3]]
    positions = BENT + random.normal(0, 0.02, (*frames, *BENT.shape))
    cotangent = np.sin(np.vstack([POINTS, riders]) + random.normal(size=(*frames, 1, 3)))
    found = pliant.Arap(BAR, ENDS, rigidity=rigidity, surface=riders).gradients(
        positions, cotangent, backend=backend
    )
    exact = pliant.Arap(BAR, ENDS, surface=riders, tolerance=1e-11, iterations=5000)

    def slope(by_handles, by_rigidity):
        ends = (
            exact.repainted(rigidity=rigidity + h * by_rigidity).apply(
                positions + h * by_handles, backend="reference"
            )
            for h in (1e-4, -1e-4)
        )
        return np.sum((next(ends) - next(ends)) * cotangent) / 2e-4

    for way, gradient, other in ((0, found.handles, 1), (1, found.rigidity, 0)):
        ways = {way: gradient / np.abs(gradient).max() + random.normal(0, 0.1, gradient.shape), other: 0}
        assert np.sum(gradient * ways[way]) == pytest.approx(slope(ways[0], ways[1]), 0.01)


def test_a_handle_that_lets_go_is_as_none():
    held = POINTS[ENDS, 0] < 0.4
    expected = pliant.Arap(BAR, ENDS[held]).apply(BENT[held])
    np.testing.assert_allclose(pliant.Arap(BAR, ENDS).apply(BENT, held=held), expected, atol=2e-3)
    assert pliant.Arap(BAR, ENDS[held]).solve(BENT[held], start=expected).iterations[0] <= 3


def test_what_cannot_be_solved_is_named():
    def refused(message, points=POINTS, tetrahedra=TETRAHEDRA, handles=ENDS, **options):
        with pytest.raises(pliant.InputError, match=message):
            pliant.Arap(pliant.TetMesh(points, tetrahedra), handles, **options)

    refused("tetrahedron 0 uses point 999", tetrahedra=[[0, 1, 2, 999]])
    refused("it must be n × 4", tetrahedra=[[0, 1, 2]])
    refused("point 0 is NaN", points=POINTS * np.nan)
    refused("no tetrahedron has any volume", points=POINTS * [1, 1, 0])
    refused("no handle to move it by", handles=[])
    refused("handle vertex 255 is a corner of no tetrahedron", tetrahedra=TETRAHEDRA[:60], handles=[0, 255])
    refused("no handle holds the piece", tetrahedra=TETRAHEDRA[[0, -1]], handles=[0])
    refused("the rigidity has 2 values", rigidity=[1, 2])
    with pytest.warns(pliant.PliantWarning, match="far outside it"):
        pliant.Arap(BAR, ENDS, surface=100 * POINTS)
    flat = pliant.Arap(pliant.TetMesh(POINTS, [*TETRAHEDRA, [0, 1, 2, 2]]), ENDS)
    assert "left out 1 tetrahedron" in flat.notes[0]


def test_the_boundary_is_closed_and_faces_outwards():
    mesh = pickle.loads(pickle.dumps(BAR)).boundary()
    assert len(mesh.triangles) == 2 * (2 * 9 + 4 * 45)
    assert np.linalg.det(mesh.positions[mesh.triangles]).sum() / 6 == pytest.approx(5)


def gmsh_bytes(version, binary, order="<"):
    """The bar, with numbers that leave gaps, and a triangle before its tetrahedra."""

    def fields(kinds, *values):
        return struct.pack(order + kinds, *values) if binary else " ".join(map(str, values)).encode() + b"\n"

    def section(name, *parts):
        return b"$%b\n%b%b$End%b\n" % (name, b"".join(parts), b"\n" * binary, name)

    tags, count = 3 * np.arange(len(POINTS))[::-1] + 7, len(TETRAHEDRA)
    if version == "2.2":
        nodes = [b"%d\n" % len(tags), *(fields("i3d", tag, *p) for tag, p in zip(tags, POINTS, strict=True))]
        elements = [b"%d\n" % (count + 1)]
        for kind, alike in ((2, [tags[:3]]), (4, tags[TETRAHEDRA])):
            elements += [fields("3i", kind, len(alike), 2)] * binary
            rows = [[1, *[kind, 2] * (not binary), 5, 6, *corners] for corners in alike]
            elements += [fields(f"{len(row)}i", *row) for row in rows]
    else:
        nodes = [fields("4Q", 1, len(tags), 7, tags[0]), fields("3iQ", 3, 1, 0, len(tags))]
        nodes += [*(fields("Q", tag) for tag in tags), *(fields("3d", *p) for p in POINTS)]
        elements = [
            fields("4Q", 2, count + 1, 1, count + 1),
            fields("3iQ", 2, 1, 2, 1),
            fields("4Q", 1, *tags[:3]),
        ]
        elements += [fields("3iQ", 3, 1, 4, count), *(fields("5Q", 2, *row) for row in tags[TETRAHEDRA])]
    header = section(b"MeshFormat", b"%b %d 8\n" % (version.encode(), binary), fields("i", 1) * binary)
    return (
        header
        + section(b"PhysicalNames", b'1\n3 5 "a #1 bar"\n')
        + section(b"Nodes", *nodes)
        + section(b"Elements", *elements)
    )


@pytest.mark.parametrize("version", ["2.2", "4.1"])
@pytest.mark.parametrize(("binary", "order"), [(False, ""), (True, "<"), (True, ">")])
def test_gmsh_files(tmp_path, version, binary, order):
    path, whole = tmp_path / "bar.msh", gmsh_bytes(version, binary, order)
    path.write_bytes(whole)
    found = pliant.read_tet_mesh(path)
    assert np.array_equal(found.points, POINTS)
    assert np.array_equal(found.tetrahedra, TETRAHEDRA)
    for length in range(0, len(whole) - 2, len(whole) // 40):
        path.write_bytes(whole[:length])
        with pytest.raises(pliant.InputError, match=r"bar\.msh"):
            pliant.read_tet_mesh(path)


def test_medit_files(tmp_path):
    path = tmp_path / "bar.mesh"
    igl.writeMESH(str(path), POINTS, TETRAHEDRA, BAR.boundary().triangles.copy())
    assert np.array_equal(pliant.read_tet_mesh(path).tetrahedra, TETRAHEDRA)
    np.testing.assert_allclose(pliant.read_tet_mesh(path).points, POINTS, atol=1e-12)
    text = (ROOT / "tests/samples/wedge.mesh").read_text()
    for old, new, message in (
        ("Tetrahedra\n2", "Tetrahedra\n1", "more tetrahedra than their count says"),
        ("Tetrahedra\n2", "Tetrahedra\n2000000000", "more than the file holds"),
        ("Tetrahedra\n2", "Hexahedra\n1", "only tetrahedra can be solved"),
        ("2 3 4 5", "2 3 4 6", "uses vertex 6, but there are 5"),
        ("1 2 3 4 ", "0 2 3 4 ", "numbered from 1"),
        ("Dimension 3", "Dimension 2", "only three dimensions"),
    ):
        path.write_text(text.replace(old, new))
        with pytest.raises(pliant.InputError, match=message):
            pliant.read_tet_mesh(path)


def test_the_command_writes_the_boundary_or_a_surface(tmp_path):
    (tmp_path / "bar.msh").write_bytes(gmsh_bytes("4.1", True))
    np.savetxt(tmp_path / "handles.txt", np.c_[ENDS, BENT], "%d %.17g %.17g %.17g")
    skin = pliant.Mesh([[0, 0, 1], [0.4, 0, 4], [0, 0.3, 2]], [[0, 1, 2]])
    pliant.write_mesh(tmp_path / "skin.obj", skin)
    expected = pliant.Arap(BAR, ENDS, surface=skin).apply(BENT)
    for more, frame, faces in (
        ((), expected[:-3], 396),
        (("--surface", tmp_path / "skin.obj"), expected[-3:], 1),
    ):
        run(
            "arap",
            tmp_path / "bar.msh",
            "--handles",
            tmp_path / "handles.txt",
            "-o",
            tmp_path / "out.ply",
            *more,
        )
        found = pliant.read_mesh(tmp_path / "out.ply")
        np.testing.assert_allclose(found.positions, frame, atol=1e-6)
        assert found.face_count == faces
