"""A small glTF character with the things that FBX and its importers find hard."""

import base64
import json
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from support import tube

FPS = 24
SECONDS = np.arange(FPS + 1) / FPS


def turn(order, degrees):
    return Rotation.from_euler(order, degrees, degrees=True)


def matrix_of(node):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1])).as_matrix() * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


class Puppet:
    """A tube on six bones in a turned and scaled armature, with a node between bones and a prop on one.

    Edit `nodes`, which are by name, and `clips` before `write`. A bone's rest is its bind pose.
    """

    def __init__(self):
        def bone(parent, degrees):
            return {"parent": parent, "translation": [1, 30, 2], "rotation": turn("xyz", degrees).as_quat()}

        self.nodes = {
            # Blender misplaces the props of a glTF whose armature has a scale of its own.
            "stage": {"scale": [0.01] * 3},
            "rig": {"parent": "stage", "rotation": turn("y", 40).as_quat(), "translation": [10, 0, 0]},
            "hips": bone("rig", [0, 90, 0]),
            "spine": bone("hips", [10, -90, 5]),
            "between": bone("spine", [0, 20, 0]),
            "chest": bone("between", [-10, 180, 0]),
            "neck": bone("chest", [0, 0, 8]),
            "head": bone("neck", [5, 0, 0]),
            "tail": bone("hips", [170, 0, 0]),
            "hat": {**bone("head", [0, 30, 0]), "scale": [20, 10, 15], "mesh": 1},
            "body": {"parent": "rig", "mesh": 0, "skin": 0},
        }
        self.bones = ["hips", "spine", "chest", "neck", "head", "tail"]
        ramp = SECONDS[:, None]
        self.clips = {
            # Twice round, through gimbal lock and close by it.
            "spin": [
                ("hips", "rotation", self.turned("hips", turn("y", 720 * ramp))),
                ("neck", "rotation", self.turned("neck", turn("xy", np.c_[0 * ramp + 2, 360 * ramp]))),
                ("hat", "rotation", turn("z", 400 * ramp).as_quat()),
                ("hips", "translation", [1, 30, 2] + np.minimum(ramp, 0.5) * [80, 0, 0]),
            ],
            "blink": [
                ("body", "weights", np.c_[np.sin(np.pi * ramp), 1 - ramp]),
                ("chest", "translation", [1, 30, 2] + np.floor(3 * ramp) * [5, 0, 0], "STEP"),
                ("between", "rotation", self.turned("between", turn("x", 50 * ramp))),
                ("head", "scale", 1 + ramp * [0.5, 0.5, 0.5]),
                ("rig", "translation", ramp * [0, 0, 30]),
            ],
            "still": [("tail", "translation", [1, 30, 2] + 0 * ramp)],
        }
        self.extras = {}

    def turned(self, name, turns):
        return (Rotation.from_quat(self.nodes[name]["rotation"]) * turns).as_quat()

    def world(self, name):
        return self.world(self.nodes[name].get("parent")) @ matrix_of(self.nodes[name]) if name else np.eye(4)

    def add(self, array, kind="<f4"):
        array = np.asarray(array, kind).reshape(len(array), -1)
        self.views.append({"buffer": 0, "byteOffset": len(self.bytes), "byteLength": array.nbytes})
        self.bytes += array.tobytes()
        self.accessors.append(
            {
                "bufferView": len(self.views) - 1,
                "componentType": {"<f4": 5126, "<u2": 5123, "<u4": 5125}[kind],
                "count": len(array),
                "type": {1: "SCALAR", 16: "MAT4"}.get(array.shape[1], f"VEC{array.shape[1]}"),
                "min": array.min(0),
                "max": array.max(0),
            }
        )
        return len(self.accessors) - 1

    def meshes(self):
        points, quads = tube(6, 8)
        triangles = self.add(np.array(quads)[:, [0, 1, 2, 0, 2, 3]].ravel(), "<u4")
        weights = np.zeros((len(points), 8))
        weights[:, : len(self.bones)] = np.random.default_rng(3).dirichlet([1] * len(self.bones), len(points))
        joints = np.broadcast_to(np.arange(8) * (np.arange(8) < len(self.bones)), weights.shape)
        attributes = {"POSITION": self.add(points), "TEXCOORD_0": self.add(points[:, :2])}
        hat = {"attributes": dict(attributes), "indices": triangles}
        for n in (0, 1):
            attributes[f"JOINTS_{n}"] = self.add(joints[:, 4 * n : 4 * n + 4], "<u2")
            attributes[f"WEIGHTS_{n}"] = self.add(weights[:, 4 * n : 4 * n + 4])
        offsets = (points * [1, 0, 1], (points[:, 1:2] > 1) * [0.2, 0, 0])
        body = {
            "attributes": attributes,
            "indices": triangles,
            "targets": [{"POSITION": self.add(o)} for o in offsets],
        }
        if "materials" in self.extras:
            body["material"] = 0
        shapes = {"weights": [0, 0.25], "extras": {"targetNames": ["fat", "lean"]}}
        return [{"primitives": [body], **shapes}, {"primitives": [hat]}]

    def animation(self, name, tracks):
        samplers, channels = [], []
        for node, path, values, *step in tracks:
            channels.append(
                {"sampler": len(samplers), "target": {"node": list(self.nodes).index(node), "path": path}}
            )
            output = self.add(np.ravel(values) if path == "weights" else values)
            times = self.add(np.linspace(0, 1, len(values)))
            samplers.append(
                {"input": times, "output": output, "interpolation": step[0] if step else "LINEAR"}
            )
        return {"name": name, "samplers": samplers, "channels": channels}

    def write(self, path="puppet.gltf"):
        self.bytes, self.views, self.accessors = b"", [], []
        names = list(self.nodes)

        def children(parent):
            return [n for n, name in enumerate(names) if self.nodes[name].get("parent") == parent]

        nodes = [
            {**node, "name": name, "parent": None, "children": children(name) or None}
            for name, node in self.nodes.items()
        ]
        binds = self.add([np.linalg.inv(self.world(name)).T for name in self.bones])
        document = {
            "asset": {"version": "2.0"},
            "scene": 0,
            "scenes": [{"nodes": children(None)}],
            "nodes": [{key: value for key, value in node.items() if value is not None} for node in nodes],
            "meshes": self.meshes(),
            "skins": [{"joints": [names.index(name) for name in self.bones], "inverseBindMatrices": binds}],
            "animations": [self.animation(*clip) for clip in self.clips.items()],
            "accessors": self.accessors,
            "bufferViews": self.views,
            "buffers": [{"byteLength": len(self.bytes), "uri": data_uri(self.bytes)}],
            **self.extras,
        }
        Path(path).write_text(json.dumps(document, default=lambda array: array.tolist()))
        return Path(path)


def data_uri(raw):
    return "data:application/octet-stream;base64," + base64.b64encode(raw).decode()
