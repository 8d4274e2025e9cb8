"""Runs inside Blender: plays files, and saves the vertices that Blender shows in each frame.

Its one argument is a JSON list of jobs: {"mesh": FILE, "cache": FILE or null, "frames": N, "out": FILE.npy}.
"""

import json
import sys

import bpy
import numpy as np

# Blender 3.4's glTF importer still uses this alias.
np.bool = bool


def load(job):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = 24
    if not job["cache"]:
        bpy.ops.import_scene.gltf(filepath=job["mesh"])
        return
    bpy.ops.wm.obj_import(filepath=job["mesh"])
    modifier = bpy.context.scene.objects[0].modifiers.new("cache", "MESH_CACHE")
    modifier.cache_format = job["cache"][-3:].upper()
    modifier.filepath = job["cache"]


def shown(frame):
    bpy.context.scene.frame_set(frame)
    graph = bpy.context.evaluated_depsgraph_get()
    # Blender 4 adds a hidden sphere as the shape of bones.
    [item] = [
        o.evaluated_get(graph) for o in bpy.context.scene.objects if o.type == "MESH" and o.visible_get()
    ]
    points = np.array([item.matrix_world @ vertex.co for vertex in item.data.vertices])
    # Back from Blender's Z up.
    return points[:, [0, 2, 1]] * [1, 1, -1]


for job in json.loads(sys.argv[-1]):
    load(job)
    np.save(job["out"], [shown(frame) for frame in range(job["frames"])])
