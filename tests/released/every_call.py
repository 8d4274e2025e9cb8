"""Calls every public function, with every argument by its keyword and in its usual place.

It runs in a copy of files/, and leaves its results there.
"""

import copy
import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pliant

CPU = pliant.Execution(backend="cpu", threads=1, memory=1 << 26, device=0, triangular_solve="batched")
worm, grub = pliant.read_mesh("worm.obj"), pliant.read_mesh(path=Path("grub.obj"))
curl = pliant.read_animation("curl.npy")


def keep(name, points, dtype=np.float64):
    assert isinstance(points, np.ndarray) and points.dtype == dtype, name
    np.save(name, points)


def near(a, b):
    return np.shape(a) == np.shape(b) and np.allclose(a, b, atol=1e-3)


def raises(kind, call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except kind:
        return True
    return False


def basics():
    assert isinstance(pliant.__version__, str)
    for error, built_in in {
        pliant.InputError: ValueError,
        pliant.OutputError: OSError,
        pliant.BackendUnavailable: RuntimeError,
        pliant.DeviceError: RuntimeError,
        pliant.OutOfDeviceMemory: MemoryError,
        pliant.SolveError: ArithmeticError,
    }.items():
        assert issubclass(error, pliant.Error) and issubclass(error, built_in)
    assert issubclass(pliant.OutOfDeviceMemory, pliant.DeviceError)
    devices = pliant.devices()
    assert [(d.backend, d.ordinal, d.available) for d in devices] == [
        ("reference", 0, True),
        ("cpu", 0, True),
        ("cuda", 0, False),
    ]
    assert devices[1] == pliant.Device(
        backend="cpu", ordinal=0, available=True, description=devices[1].description
    )
    assert raises(pliant.InputError, pliant.read_mesh, "absent.obj")
    assert raises(pliant.BackendUnavailable, pliant.match_facets, worm, grub, backend="cuda")
    assert raises(pliant.InputError, pliant.match_facets, worm, grub, backend="gpu")
    assert raises(TypeError, pliant.match_facets, worm, grub, colour="red")


def meshes():
    corners = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    square = pliant.Mesh(
        positions=corners, faces=[[0, 1, 2, 3]], uvs=np.array(corners)[:, :2], colors=corners, name="square"
    )
    assert (square.name, square.notes, square.vertex_count, square.face_count) == ("square", [], 4, 1)
    assert square.corners.tolist() == square.faces[0].tolist() and square.face_offsets.tolist() == [0, 4]
    assert (square.triangles.shape, square.uvs.shape, square.colors.shape) == ((2, 3), (4, 2), (4, 4))
    assert square.up_axis is None and square.meters_per_unit is None and "square" in repr(square)
    assert near(square.with_positions(positions=2 * square.positions).positions, 2 * np.array(corners))
    assert near(pickle.loads(pickle.dumps(square)).colors, copy.deepcopy(square).colors)
    assert square.inspect()["boundary_edges"] == 4 and pliant.Mesh(corners).face_count == 0
    assert pliant.Mesh(np.float32(corners), np.array([[0, 1, 2], [0, 2, 3]])).faces.shape == (2, 3)
    assert [len(face) for face in worm.faces[-13:-11]] == [4, 3]


def files():
    reader = pliant.AnimationReader(
        paths=["curl.glb", Path("curl.%02d.obj")], fps=12, clip=0, blendshapes=False
    )
    assert (reader.vertex_count, reader.frame_count, reader.fps, reader.notes) == (50, 5, 12, [])
    reader.skip(count=1)
    assert near(reader.read(count=1), curl[1:2]) and len(reader.read()) == 3 and len(reader.read(2)) == 0
    keep("read", pliant.read_animation(paths="curl.glb", fps=24, clip="0", blendshapes=False))

    writer = pliant.AnimationWriter(
        path="written.pc2",
        mesh=worm,
        frame_count=4,
        fps=30,
        start_frame=5,
        blendshape_names=(),
        up_axis="y",
        meters_per_unit=None,
    )
    writer.write(worm.positions)
    writer.write(frames=np.float32(curl))
    writer.close()
    assert writer.notes == []
    with pliant.AnimationWriter("listed.npy", worm, 3) as writer:
        writer.write(curl.tolist())
    assert pliant.write_animation("named.glb", worm, curl, blendshape_names=["a", "b", "c"])
    assert pliant.AnimationReader("named.glb", blendshapes=True).frame_names == ["a", "b", "c"]
    pliant.write_animation(path="copy.%d.obj", mesh=worm, frames=curl[:2], fps=12, start_frame=3)
    assert pliant.write_mesh(path=Path("worm.usda"), mesh=worm, up_axis="z", meters_per_unit=0.01) == []
    staged = pliant.read_mesh("worm.usda")
    assert (staged.up_axis, staged.meters_per_unit) == ("z", 0.01) and near(staged.positions, worm.positions)

    pliant.write_preview("plain.png", worm)
    pliant.write_preview(
        path="sheet.png", mesh=worm, frames=curl, tile_size=32, columns=1, azimuth=10, elevation=20, z_up=True
    )


def transfer():
    markers = pliant.read_markers(path="markers.yml")
    assert markers.shape == (8, 2) and markers[0].tolist() == [48, 72]
    for align in ("auto", "free", "axes"):
        found = pliant.correspond(source=worm, target=grub, markers=markers, max_distance=0.2, align=align)
        assert isinstance(found, pliant.Correspondence) and found.pairs.shape[1] == 2
    assert len(pliant.correspond(worm, worm).pairs) == 96 and isinstance(found.notes, list)
    pairing = pliant.read_map(path="worm-grub.map")
    pliant.write_map(path="copy.map", correspondence=pickle.loads(pickle.dumps(pairing)))
    assert (pairing.source_triangles.shape, pairing.target_triangles.shape) == ((96, 3), (144, 3))

    plain = pliant.Transfer(worm, grub, pairing)
    posed = plain.apply(curl)
    keep("transfer", posed)
    keep("transfer-floats", plain.apply(np.float32(curl[1]), backend="reference"), np.float32)
    keep("transfer-markers", pliant.Transfer(worm, grub, markers.tolist(), rigidity=0.3).apply(curl))
    assert near(pliant.Transfer(worm, worm).apply(curl.tolist()), curl)
    assert plain.notes == [] and plain.solver in ("cholesky", "cg")
    for out in (np.empty((3, 74, 3)), np.empty((3, 74, 3), np.float32), np.empty((3, 74, 6))[..., ::2]):
        assert plain.apply(poses=curl, handles=None, out=out, **CPU) is out and near(out, posed)

    vertices, positions = pliant.read_handles(path="handles.csv", mesh=grub)
    held = pliant.Transfer(
        source=worm,
        target=grub,
        markers=pairing,
        handles=vertices,
        animation_weight=pliant.read_weights(path="painted.ply", mesh=grub, channel="animation"),
        rigidity=pliant.read_weights("weights.txt", grub),
        rigidity_scale=0.5,
        iterations=4,
        local_iterations=2,
        tolerance=0,
        acceleration="none",
        solver="cg",
        weld="none",
    )
    solution = held.solve(poses=curl, handles=positions, out=None, **CPU)
    keep("transfer-handles", solution.frames)
    keep("transfer-still-handles", held.apply(curl, positions[2]))
    assert isinstance(solution, pliant.Solution) and solution.iterations.tolist() == [4, 4, 4]
    assert (solution.step > 0).all() and solution.converged.tolist() == [False] * 3
    assert pliant.Solution(frames=curl, iterations=[1], step=[0], converged=[True]).frames is curl


def arap():
    vertices, positions = pliant.read_handles("handles.csv", grub)
    plan = pliant.Arap(grub, vertices.tolist())
    lifted = plan.apply(positions)
    keep("arap", lifted)
    assert plan.notes == [] and plan.solver in ("cholesky", "cg")
    out = np.empty((74, 3))
    assert plan.apply(positions=positions[2], out=out, **CPU) is out and near(out, lifted[2])
    plan = pliant.Arap(
        mesh=grub,
        handles=vertices,
        rigidity=2,
        rigidity_scale=None,
        iterations=5,
        local_iterations=1,
        tolerance=1e-9,
        acceleration="momentum",
        solver="cholesky",
        weld="all",
    )
    keep("arap-floats", plan.solve(positions=np.float32(positions), out=None, **CPU).frames, np.float32)


def lattices():
    tool = pliant.read_tool(path="tool.json")
    bent = pliant.deform(grub.positions, tool)
    keep("lattice", bent)
    keep(
        "lattice-frames",
        pliant.deform(points=np.float32(grub.positions), tool=tool, frames=3, **CPU),
        np.float32,
    )
    assert near(
        pliant.Tool.around(points=grub.positions, size=(4, 3, 2), margin=0.1).rest, tool.at(amounts=0)
    )
    assert pliant.Tool.around(grub.positions).size == (4, 4, 4)
    assert near(pliant.deform(grub.positions, pliant.Tool([4, 3, 2], tool.rest, tool.deformed)), bent)
    made = pliant.Tool(
        size=(4, 3, 2),
        rest=tool.rest / 2,
        deformed=tool.deformed / 2,
        basis=("piecewise-bezier", "catmull-rom", "linear"),
        closed=(False, False, False),
        outside="fade",
        fade=0.5,
        curved=False,
        strength=0.5,
    )
    pliant.write_tool(path="lattice-made.json", tool=made)
    keep("lattice-fade", pliant.deform(grub.positions, made))
    # A tool may be edited between two calls.
    made.deformed[:, 1] += 0.1
    made.basis, made.outside = "cardinal", "extend"
    keep("lattice-edited", pliant.deform(grub.positions, made))
    keep("lattice-bezier", pliant.deform(grub.positions, dataclasses.replace(made, basis="bezier"), 2))

    lattice = pliant.Lattice(tool=tool)
    keep("lattice-poses", lattice.apply(curl))
    keep("lattice-finals", lattice.apply(curl, tool.at([0.2, 0.6, 1])))
    out = np.empty((74, 3))
    weights = np.linspace(0, 1, 74)
    result = lattice.apply(
        points=grub.positions, deformed=tool.at(2), weights=weights, fit=2 * grub.positions, out=out, **CPU
    )
    assert result is out
    keep("lattice-fitted", out)
    keep("lattice-curved", pliant.Lattice(pliant.read_tool("curved.json")).apply(grub.positions))
    keep("lattice-subdivided", lattice.subdivide(grub, 0.02).positions)
    assert lattice.subdivide(mesh=grub, error=0.02, deformed=tool.rest, **CPU).face_count == 144

    scene = pliant.read_scene(path="scene.json")
    frames = scene.animate()
    keep("lattice-scene", frames)
    assert isinstance(scene, pliant.Scene) and (scene.fps, scene.duration) == (4, 1)
    assert near(scene.animate(times=[0.25, 1], **CPU), frames[[1, 4]])
    assert scene.animate(0.5).shape == scene.mesh.positions.shape


def morphs():
    main, distance = pliant.match_facets(worm, grub)
    assert main.tolist() == np.load("matching.npy").tolist() and distance > 0
    keep("squares", pliant.match_facets(a=worm, b=grub, power=2, **CPU).main, np.int64)
    found = pliant.match_points(a=worm.positions, b=grub.positions, power=2, normalize=True, **CPU)
    keep("points", found.main, np.int64)
    assert isinstance(found, pliant.Matching) and pliant.match_points(curl[0], curl[0]).distance < 1e-6

    loose = pliant.Morph.facets(worm, grub)
    frames = loose.frames(3)
    keep("morph-facets", frames)
    assert loose.mesh.face_count == 80 and loose.notes == []
    assert near(pliant.Morph.facets(a=worm, b=grub, main=main, **CPU).at(0.5), frames[1])
    assert near(loose.at(amounts=[0, 1], **CPU), frames[::2])
    keep("morph-surface", pliant.Morph.surface(worm, worm.with_positions(curl[2])).frames(count=3, **CPU))
    keep(
        "morph-markers",
        pliant.Morph.surface(a=worm, b=grub, markers=pliant.read_markers("markers.txt")).at(0.5),
    )


def creatures():
    drawings = pliant.read_drawings(path="sketches.ndjson", first=0, count=5)
    assert len(drawings) == len(pliant.read_drawings("sketches.ndjson")) == 2
    assert near(pliant.read_drawing(path="sketches.ndjson", index=1).strokes[0], drawings[1].strokes[0])
    border = [[0, 0], [1, 0.3], [4, 0.5], [5, 0], [4, -0.6], [1, -0.2]]
    drawing = pliant.Drawing(strokes=(), shapes=[border])
    assert near(drawing.shapes[0], border) and near(pliant.Drawing([border]).strokes[0], border)
    kit = pliant.Kit(source=Path("kit.json"))
    assert pliant.Kit().notes == pliant.Kit("dragon").notes == []

    fish = pliant.Creature(pliant.read_drawing("fish.csv"))
    eel = pliant.Creature(drawing=drawing, kit=kit, head=(-1, 0), thickness=0.4)
    keep("creature", fish.mesh.positions)
    keep("creature-stroke", pliant.Creature(border, "kit.json").mesh.positions)
    keep("creature-outline", eel.outline)
    assert eel.forward[0] < 0 and fish.notes == []

    lake = pliant.Population(**CPU)
    gone, first = lake.add(fish), lake.add(eel)
    second = lake.add(
        creature=eel, position=(0, 1, 0), turn=1, size=2, speed=1, blend=0.2, part_motion=2, phase=0.5
    )
    lake.remove(member=gone)
    lake.set_target(member=first, target=(3, 0, 1))
    lake.set_path(member=second, points=[[4, 1, 0], [4, 1, 4]], loop=True)
    lake.set_speed(member=first, speed=1.5)
    lake.advance(seconds=0.25)
    keep("population", lake.read(), np.float32)
    keep("population-joints", lake.joints(member=second))
    out = np.empty((lake.vertex_count, 3))
    assert lake.read(out=out) is out and near(out, lake.read()) and lake.ids == [first, second]
    assert (
        lake.stock(drawings=drawings, count=3, kit=kit, seed=7)
        == pliant.Population().stock(drawings, 1)
        == []
    )
    keep("lake", lake.mesh.positions)


def states():
    graph = pliant.read_graph(path="graph.json", **CPU)
    assert graph.states == ("rest", "curl", "dart") and graph.mesh.vertex_count == 50
    assert graph.reaches(source="rest", target="dart") and graph.route(start="rest") == ["rest"]
    assert graph.route("rest", "dart", "curl") == ["rest", "curl", "dart", "curl"]
    assert graph.accepts(inputs=["go", "go"]) and not graph.accepts(["go"])
    assert graph.problems() == [] and graph.dot().startswith("digraph")
    keep("play-script", graph.play("script.json"))
    keep("play-words", graph.play(script=["curl", "rest"], start="dart", fps=10, **CPU))

    run = pliant.State(name="run", clip=curl, fps=6, loop=False, accepting=True, next="idle", speed=2)
    start = pliant.Transition(source="idle", target="run", input="go", cost=2, fade=0.2, wait=False)
    made = pliant.StateGraph(
        states=[run, "idle"], transitions=[start, ("run", "idle")], mesh=worm, initial="idle", **CPU
    )
    keep("play-made", made.play(["run"]))
    assert pliant.StateGraph([pliant.State("a"), "b"], [pliant.Transition("a", "b")]).mesh is None

    crowd = pliant.Crowd(graph=graph, agents=4, start="rest", seed=2, **CPU)
    crowd.set_goals(["dart", None])
    crowd.set_goals(goals=np.array([-1, 1]), first=1)
    crowd.send_inputs([None, graph.input(name="go")])
    crowd.send_inputs(inputs="go", first=3)
    crowd.advance(seconds=0.05)
    status = crowd.status(agent=0)
    layers, travelling = status
    assert (
        isinstance(status, pliant.AgentStatus) and status.layers == layers and status.travelling == travelling
    )
    assert isinstance(layers[0], pliant.Layer) and layers[0].state == "curl" and travelling
    assert layers[0].seconds > 0 and layers[0].weight < 1 and crowd.speed(agent=0) > 0
    keep("crowd", crowd.read(), np.float32)
    out = np.empty((len(crowd), 50, 3))
    assert crowd.read(out=out) is out and near(out, crowd.read())


def batches():
    pliant.run_batch("jobs.jsonl")
    assert {job["status"] for job in pliant.run_batch("jobs.jsonl")} == {"skipped"}
    assert [job["status"] for job in pliant.run_batch("failing.jsonl")] == ["failed", "failed", "done"]
    assert [job["line"] for job in pliant.run_batch("fresh.jsonl", shard="1/2")] == [3]
    report = pliant.run_batch(
        jobs=Path("fresh.jsonl"),
        cluster=None,
        workers=None,
        shard=(0, 2),
        fps=6,
        cache=1 << 20,
        force=True,
        report="shard.jsonl",
        state=Path("kept.state"),
        progress=True,
        **CPU,
    )
    assert [job["status"] for job in report] == ["done", "done"]
    assert raises(pliant.InputError, pliant.run_batch, "fresh.jsonl", cluster=True, workers=0)


for part in (basics, meshes, files, transfer, arap, lattices, morphs, creatures, states, batches):
    part()
