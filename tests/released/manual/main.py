"""The examples of docs/python.md."""

# ruff: noqa: E402
import pliant

job = pliant.TransferJob(
    source="dog.obj",
    target="sauropod.obj",
    poses="gallop.npy",
    output="job.glb",
    verify=3,
)
outcome = pliant.Session().run(job)
print(outcome.backend, outcome.verification.error, *outcome.notes)

import numpy as np

dog = pliant.read_mesh("dog.obj")
sauropod = pliant.read_mesh("sauropod.obj")
gallop = pliant.read_animation("gallop.npy")  # frames × vertices × 3

transfer = pliant.Transfer(dog, sauropod, rigidity=0.3)
frames = transfer.apply(gallop)
pliant.write_animation("sauropod.glb", sauropod, frames, fps=30)

handles = [0, 1000, 2000]
lifted = dog.positions[handles] + [[0, 0, 0], [0, 0, 0], [0, 0.2, 0]]
solution = pliant.Arap(dog, handles, iterations=200).solve(lifted, backend="cpu")
assert np.allclose(solution.frames[handles], lifted) and solution.converged.all()

found = pliant.find_markers(dog, sauropod, given=pliant.read_markers("markers.txt")[:2])
assert found.confidence > 0.5 and len(found.markers) > 50
pairing = pliant.correspond(dog, sauropod, found.markers)
pliant.write_map_preview("pairing.png", dog, sauropod, pairing, azimuth=90)

names = ["crouch", "leap"]
pliant.write_animation("sauropod-{shape}.obj", sauropod, frames[:2], blendshape_names=names)
pliant.write_animation("rig.usdc", sauropod, frames[:2], blendshape_names=names)
pliant.write_animation(
    "more.usdc", sauropod, frames[2], blendshape_names=["land"], keep_blendshapes_of="rig.usdc"
)
assert pliant.AnimationReader("more.usdc", blendshapes=True).frame_names == ["crouch", "leap", "land"]

tool = pliant.Tool.around(dog.positions, size=(4, 4, 4), margin=0.1)
tool.deformed[:, 1] += 0.2 * np.sin(3 * tool.rest[:, 0])
bending = pliant.deform(dog.positions, tool, frames=10)
bent_gallop = pliant.Lattice(tool).apply(gallop)
bent, normals = pliant.Lattice(tool).apply(dog.positions, normals=dog.normals)

morph = pliant.Morph.facets(dog, sauropod)
pliant.write_animation("morph.usdc", morph.mesh, morph.frames(5), up_axis="y", meters_per_unit=1)

angle = np.linspace(0, 2 * np.pi, 60)
fish = pliant.Creature(np.stack([2 * np.cos(angle), 0.6 * np.sin(angle)], axis=1), "dragon")
lake = pliant.Population()
lake.set_target(lake.add(fish, size=2), (10, 0, 3))
lake.advance(1 / 60)
assert lake.read().shape == (lake.vertex_count, 3)

graph = pliant.StateGraph(["rest", pliant.State("run", gallop)], [("rest", "run"), ("run", "rest")], mesh=dog)
crowd = pliant.Crowd(graph, agents=100)
crowd.set_goals("run")
crowd.advance(0.1)
assert crowd.read().shape == (100, dog.vertex_count, 3)

dog, gallop = pliant.read_mesh("dog.obj"), pliant.read_animation("gallop.npy")
pliant.write_animation("rigged.glb", dog, gallop, clips={"gallop": 24}, bones=20, max_error=0.01)

skin = pliant.fit_skin(dog, gallop, 20)  # parents, joints, bones and weights, as arrays
replayed = skin.play(skin.pose(gallop))  # the poses are frames × bones × 3 × 4

reader = pliant.AnimationReader("gallop.npy")
with pliant.AnimationWriter("sauropod.pc2", sauropod, reader.frame_count) as writer:
    while len(poses := reader.read(16)):
        writer.write(transfer.apply(poses))

report = pliant.run_batch("jobs.jsonl")
assert all(job["status"] != "failed" for job in report)
