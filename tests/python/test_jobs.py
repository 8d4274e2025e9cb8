"""The package's five jobs, held to the command's results and to closed forms."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pliant
import pytest
from support import ROOT, SAMPLES, read_obj, run, solve

CHARACTER = ROOT / "data/states/character.json"


def same(ours, the_commands):
    np.testing.assert_array_equal(np.float32(ours), the_commands)


@pytest.fixture(scope="module")
def dog(animals):
    return pliant.read_mesh(animals / "dog.obj")


@pytest.fixture(scope="module")
def gallop(animals):
    return pliant.read_animation(animals / "gallop.npy")[:5]


@pytest.fixture(scope="module")
def transfer(animals, dog):
    target = pliant.read_mesh(animals / "sauropod.obj")
    return pliant.Transfer(
        dog, target, pliant.read_markers(animals / "markers.txt"), rigidity=0.3, iterations=3
    )


def test_a_mesh_has_its_files_arrays():
    mesh = pliant.read_mesh(SAMPLES / "house.obj")
    points, faces = read_obj(SAMPLES / "house.obj")
    np.testing.assert_array_equal(mesh.positions, points)
    assert [list(face) for face in mesh.faces] == faces
    assert mesh.triangles.shape == (sum(len(face) - 2 for face in faces), 3)
    with pytest.raises(ValueError, match="read-only"):
        mesh.positions[0] = 0


def test_a_mesh_from_arrays_is_written_whole():
    square = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    mesh = pliant.Mesh(square, [[0, 1, 2, 3]], uvs=np.array(square)[:, :2], colors=square)
    pliant.write_mesh("square.obj", mesh.with_positions(2 * mesh.positions))
    back = pickle.loads(pickle.dumps(pliant.read_mesh("square.obj")))
    assert pickle.loads(pickle.dumps(pliant.correspond(mesh, back))).pairs.tolist() == [[0, 0], [1, 1]]
    assert back.faces.tolist() == [[0, 1, 2, 3]]
    np.testing.assert_array_equal(back.positions, 2 * mesh.positions)
    np.testing.assert_array_equal(back.uvs, mesh.positions[:, :2])
    np.testing.assert_array_equal(back.colors[:, :3], square)
    assert back.inspect()["boundary_edges"] == 4


def test_a_writer_publishes_only_a_whole_file(dog, gallop, tmp_path):
    with pytest.raises(ZeroDivisionError), pliant.AnimationWriter("a.pc2", dog, 5) as writer:
        writer.write(gallop[0])
        writer.write(1 / 0)
    with (
        pytest.raises(pliant.InputError, match="only 0 of 5"),
        pliant.AnimationWriter("a.pc2", dog, 5) as writer,
    ):
        pass
    assert not list(tmp_path.iterdir())
    pliant.write_animation("a.glb", dog, gallop, fps=30)
    reader = pliant.AnimationReader("a.glb")
    reader.skip(3)
    assert (reader.fps, reader.frame_count) == (30, 5)
    np.testing.assert_allclose(reader.read(9), gallop[3:], atol=1e-6)


def test_transfer(animals, transfer, gallop):
    meshes = (
        "--source",
        animals / "dog.obj",
        "--target",
        animals / "sauropod.obj",
        "--markers",
        animals / "markers.txt",
    )
    expected = solve(
        "transfer", *meshes, "--poses", animals / "gallop.npy", "--rigidity", 0.3, "--iterations", 3
    )
    solution = transfer.solve(gallop, backend="cpu")
    same(solution.frames, expected[:5])
    assert solution.iterations.tolist() == [3] * 5
    assert not solution.converged.any()


@pytest.mark.parametrize(
    "form",
    [
        np.float32,
        np.asfortranarray,
        np.ndarray.tolist,
        lambda a: a.astype(">f8"),
        lambda a: np.repeat(a, 2, 0)[::2],
    ],
)
def test_any_form_of_array_gives_the_same(transfer, gallop, form):
    result = transfer.apply(form(gallop), memory=1)
    assert result.dtype == (np.float32 if form is np.float32 else np.float64)
    same(result, np.float32(transfer.apply(gallop)))


def test_shapes_follow_the_input(transfer, gallop):
    whole = transfer.apply(gallop)
    np.testing.assert_array_equal(transfer.apply(gallop[2]), whole[2])
    assert transfer.apply(gallop[:0]).shape == (0, *whole.shape[1:])
    out = np.zeros((10, *whole.shape[1:]))
    assert transfer.apply(gallop, out=out[::2]).base is out
    np.testing.assert_array_equal(out[::2], whole)


def test_threads_share_a_plan(transfer, gallop):
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(transfer.apply, gallop)), transfer.apply(gallop))


def test_handles_that_move_rigidly_carry_the_mesh(dog):
    handles = [0, 500, 1000, 1500]
    moved = np.stack([dog.positions + 1, dog.positions[:, [1, 2, 0]]])
    np.testing.assert_allclose(pliant.Arap(dog, handles).apply(moved[:, handles]), moved, atol=1e-4)
    pinned = pliant.Transfer(dog, dog, handles=handles).apply(np.float32(moved), moved[:, handles], memory=1)
    np.testing.assert_allclose(pinned, moved, atol=1e-4)


def test_lattices(dog, gallop, animals):
    tool = pliant.Tool.around(gallop.reshape(-1, 3), (3, 4, 5), margin=0.3)
    tool.basis = ("linear", "bezier", "bezier")
    shear = np.array([[1, 0.3, 0], [0, 1, 0], [0.2, 0, 2]])
    tool.deformed = tool.rest @ shear
    lattice = pliant.Lattice(tool)
    np.testing.assert_allclose(lattice.apply(gallop), gallop @ shear, atol=1e-5)
    amounts = np.linspace(0, 1, 5)
    blend = gallop + amounts[:, None, None] * (gallop @ shear - gallop)
    np.testing.assert_allclose(lattice.apply(gallop, tool.at(amounts), memory=1), blend, atol=1e-5)
    np.testing.assert_array_equal(lattice.apply(gallop[0], weights=np.zeros(dog.vertex_count)), gallop[0])

    pliant.write_tool("tool.json", tool)
    expected = solve("lattice", animals / "dog.obj", "--tool", "tool.json", "--frames", 4)
    same(pliant.deform(dog.positions, pliant.read_tool("tool.json"), 4, backend="cpu"), expected)


def test_scenes():
    scene = pliant.read_scene(SAMPLES / "scene.json")
    frames = scene.animate(backend="cpu")
    same(frames, solve("animate", SAMPLES / "scene.json"))
    np.testing.assert_array_equal(scene.animate(1 / scene.fps, backend="cpu"), frames[1])


def test_morphs(dog, gallop):
    files = [ROOT / "data/morphs" / name for name in ("cube.obj", "dodecahedron.obj")]
    morph = pliant.Morph.facets(*map(pliant.read_mesh, files), backend="cpu")
    same(morph.frames(4), solve("morph", *files, "--frames", 4))
    skin = pliant.Morph.surface(dog, dog.with_positions(gallop[3]))
    np.testing.assert_allclose(skin.at([0, 1]), [dog.positions, gallop[3]], atol=1e-12)
    line = np.outer(np.arange(9), [1, 0, 0])
    assert pliant.match_points(line, line[::-1], power=2).main.tolist() == list(range(8, -1, -1))


def test_creatures():
    drawing = pliant.read_drawing(SAMPLES / "eel.svg")
    creature = pliant.Creature(pliant.Drawing(drawing.strokes, drawing.shapes), "dragon")
    lake = pliant.Population(backend="cpu")
    member = lake.add(creature)
    lake.set_target(member, (3, 0, 1))
    expected = solve("creature", SAMPLES / "eel.svg", "--kit", "dragon", "--target", 3, 0, 1, "--frames", 3)
    for frame in expected:
        same(lake.read(), frame)
        lake.advance(1 / 24)
    lake.advance(30)
    assert np.linalg.norm(lake.joints(member)[0] - (3, 0, 1)) < 0.2
    lake.stock([drawing], 3)
    lake.remove(member)
    assert lake.read().shape == lake.mesh.positions.shape
    assert len(lake.ids) == 3


def test_state_graphs():
    graph = pliant.read_graph(CHARACTER)
    assert graph.route("sleep", "swim") == run("route", CHARACTER, "sleep", "swim").stdout.split()
    same(
        graph.play(["sit", "stand"], fps=5, backend="cpu"),
        solve("play", CHARACTER, "sit", "stand", "--fps", 5),
    )

    low = pliant.Mesh(np.eye(3), [[0, 1, 2]])
    states = ["low", pliant.State("high", low.positions + 2)]
    crowd = pliant.Crowd(pliant.StateGraph(states, [pliant.Transition("low", "high", fade=1)], mesh=low), 3)
    crowd.set_goals(["high", None, 1])
    crowd.advance(0.5)
    np.testing.assert_allclose(
        crowd.read() - low.positions, np.reshape([1, 0, 1], (3, 1, 1)) * np.ones((3, 3)), atol=1e-6
    )
    assert [layer.state for layer in crowd.status(0).layers] == ["high", "low"]


def test_a_batch_returns_its_report(tmp_path):
    jobs = [
        {"id": name, "args": ["convert", str(SAMPLES / name), "-o", f"{name}.npy"]}
        for name in ("house.obj", "no.obj")
    ]
    (tmp_path / "-jobs.jsonl").write_text("\n".join(map(json.dumps, jobs)))
    entries = pliant.run_batch("-jobs.jsonl", backend="cpu", threads=1)
    assert [(entry["id"], entry["status"]) for entry in entries] == [
        ("house.obj", "done"),
        ("no.obj", "failed"),
    ]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda t, g: pliant.read_mesh("nothing.obj"), pliant.InputError, "nothing.obj: cannot be read"),
        (lambda t, g: pliant.read_mesh("caf\udce9.obj"), ValueError, "caf\udce9.obj"),
        (lambda t, g: pliant.Mesh(np.eye(3), [[0, 1, 3]]), ValueError, "3"),
        (lambda t, g: pliant.Mesh(np.eye(3), [[0, 1, -1]]), ValueError, "faces must be whole numbers"),
        (lambda t, g: pliant.Mesh(np.eye(3), [0, 1, 2]), ValueError, "faces must be faces × corners"),
        (lambda t, g: pliant.Transfer("dog.obj", "wolf.obj"), TypeError, "source must be a pliant.Mesh"),
        (lambda t, g: t.apply(g[:, :9]), ValueError, r"poses has shape \(5, 9, 3\)"),
        (lambda t, g: t.apply(g * np.nan), ValueError, "pose 0: vertex 0 is NaN"),
        (lambda t, g: t.apply(g * 1j), ValueError, "real numbers"),
        (lambda t, g: t.apply(g * 1e60), ArithmeticError, "not finite"),
        (lambda t, g: t.apply(g, out=g), ValueError, "out has shape"),
        (lambda t, g: t.apply(g, backend="gpu"), ValueError, "the choices are auto, cuda"),
        (lambda t, g: t.apply(g, thread=1), TypeError, "unexpected keyword argument 'thread'"),
        (lambda t, g: t.apply(g, backend="cuda", device=99), pliant.BackendUnavailable, "(?i)cuda"),
        (lambda t, g: pliant.read_graph(CHARACTER).route("sit", "fly"), ValueError, "fly"),
    ],
)
def test_errors_are_ordinary_and_name_their_cause(transfer, gallop, call, kind, message):
    with pytest.raises(kind, match=message) as raised:
        call(transfer, gallop)
    assert pickle.loads(pickle.dumps(raised.value)).args == raised.value.args
