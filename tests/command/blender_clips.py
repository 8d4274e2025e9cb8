"""Runs inside Blender: imports a GLB, and saves the vertices of all its meshes in the frames of each clip.

Its one argument is JSON: {"file": FILE, "clips": {NAME: FRAMES}, "out": FILE.npz}. The importer makes a track
for each clip on everything that the clip moves.
"""

import json
import sys

import bpy
import numpy as np

# Blender 3.4's glTF importer still uses this alias.
np.bool = bool


def choose(clip):
    found = False
    for owner in [*bpy.data.objects, *bpy.data.shape_keys]:
        if not owner.animation_data:
            continue
        actions = [t.strips[0].action for t in owner.animation_data.nla_tracks if t.name == clip]
        owner.animation_data.action = actions[0] if actions else None
        found = found or bool(actions)
    assert found, f"Blender shows no clip called {clip}"


def shown(frame):
    bpy.context.scene.frame_set(frame)
    graph = bpy.context.evaluated_depsgraph_get()
    items = [
        o.evaluated_get(graph) for o in bpy.context.scene.objects if o.type == "MESH" and o.visible_get()
    ]
    points = np.array([item.matrix_world @ vertex.co for item in items for vertex in item.data.vertices])
    # Back from Blender's Z up.
    return points[:, [0, 2, 1]] * [1, 1, -1]


job = json.loads(sys.argv[-1])
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.context.scene.render.fps = 24
bpy.ops.import_scene.gltf(filepath=job["file"])
played = {}
for name, frames in job["clips"].items():
    choose(name)
    played[name] = [shown(frame) for frame in frames]
np.savez(job["out"], **played)
