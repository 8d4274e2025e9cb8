"""Runs inside Blender: deforms points with its lattice modifier, and times each frame.

Takes an .npz with points, size, bases, low, high, deformed (frames × control points × 3), shift (frames × 3),
strength and weights; writes one with frames and seconds.
"""

import sys
import time

import bpy
import numpy as np

BASES = {
    "linear": "KEY_LINEAR",
    "bspline": "KEY_BSPLINE",
    "cardinal": "KEY_CARDINAL",
    "catmull-rom": "KEY_CATMULL_ROM",
}


def add_object(data):
    added = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def deform(job):
    lattice = bpy.data.lattices.new("lattice")
    lattice.points_u, lattice.points_v, lattice.points_w = job["size"].tolist()
    for axis, basis in zip("uvw", job["bases"], strict=True):
        setattr(lattice, f"interpolation_type_{axis}", BASES[basis])
    own = np.array([point.co for point in lattice.points])
    extent = np.ptp(own, axis=0)
    scale = np.where(extent > 0, (job["high"] - job["low"]) / np.maximum(extent, 1e-9), 1)
    centre = (job["low"] + job["high"]) / 2
    holder = add_object(lattice)
    holder.scale = scale

    mesh = bpy.data.meshes.new("points")
    mesh.vertices.add(len(job["points"]))
    mesh.vertices.foreach_set("co", job["points"].astype("f4").ravel())
    subject = add_object(mesh)
    modifier = subject.modifiers.new("lattice", "LATTICE")
    modifier.object, modifier.strength = holder, float(job["strength"])
    if len(job["weights"]):
        group = subject.vertex_groups.new(name="weights")
        for vertex, weight in enumerate(job["weights"].tolist()):
            group.add([vertex], weight, "REPLACE")
        modifier.vertex_group = group.name

    frames, seconds = [], []
    for deformed, shift in zip(job["deformed"], job["shift"], strict=True):
        lattice.points.foreach_set("co_deform", ((deformed - centre) / scale).astype("f4").ravel())
        holder.location = centre + shift
        lattice.update_tag()
        start = time.perf_counter()
        graph = bpy.context.evaluated_depsgraph_get()
        seconds.append(time.perf_counter() - start)
        frames.append(np.empty(3 * len(mesh.vertices), "f4"))
        subject.evaluated_get(graph).data.vertices.foreach_get("co", frames[-1])
    return {"frames": np.reshape(frames, (len(frames), -1, 3)), "seconds": seconds}


for name in sys.argv[sys.argv.index("--") + 1 :]:
    np.savez(name + ".out.npz", **deform(dict(np.load(name))))
