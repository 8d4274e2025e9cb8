"""Runs in Blender, and does there what `test_blender_addon.py` asks, as a user would."""

import hashlib
import sys
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np

IMPORTERS = {
    ".bvh": bpy.ops.import_anim.bvh,
    ".fbx": bpy.ops.wm.fbx_import,
    ".glb": bpy.ops.import_scene.gltf,
    ".obj": bpy.ops.wm.obj_import,
}


def install(archive):
    bpy.ops.preferences.addon_install(filepath=archive)
    bpy.ops.preferences.addon_enable(module="pliant_blender")
    return sys.modules["pliant_blender"].__file__


def new_scene():
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30


def load(file, name):
    """Gives this name to the file's armature, or else to its first mesh. Returns the names of its meshes."""
    old, render = set(bpy.data.objects), bpy.context.scene.render
    rate = render.fps, render.fps_base
    IMPORTERS[Path(file).suffix](filepath=file)
    render.fps, render.fps_base = rate
    new = [item for item in bpy.data.objects if item not in old and item.visible_get()]
    meshes = [item for item in new if item.type == "MESH"]
    [*(item for item in new if item.type == "ARMATURE"), *meshes][0].name = name
    return [mesh.name for mesh in meshes]


def do(code, values):
    """Runs statements, and returns what they call `result`."""
    names = {"bpy": bpy, "np": np, "objects": bpy.data.objects, "scene": bpy.context.scene, **values}
    exec(code, names)
    return names.get("result")


def add_shape(name, shape_name, points):
    mesh = bpy.data.objects[name]
    if not mesh.data.shape_keys:
        mesh.shape_key_add(name="Basis")
    shape = mesh.shape_key_add(name=shape_name, from_mix=False)
    shape.value = 0
    shape.data.foreach_set("co", np.ravel(points))


def paint(name, group_name, weights):
    group = bpy.data.objects[name].vertex_groups.new(name=group_name)
    for vertex, weight in enumerate(weights):
        group.add([vertex], weight, "REPLACE")


def place(name, location, rotation, scale):
    """Puts an object under a new empty. Returns the empty's matrix, with y up."""
    empty = bpy.data.objects.new("stand", None)
    bpy.context.scene.collection.objects.link(empty)
    empty.location, empty.rotation_euler, empty.scale = location, rotation, scale
    bpy.data.objects[name].parent = empty
    y_up = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
    return (y_up @ np.array(empty.matrix_basis) @ y_up.T).tolist()


def select(*names):
    for item in bpy.context.scene.objects:
        item.select_set(item.name in names)
    bpy.context.view_layer.objects.active = bpy.data.objects[names[-1]]


def press(button, options):
    """Returns the operator's result, or its error."""
    try:
        # The second argument has it push a step of undo, as a click does.
        [result] = getattr(bpy.ops.pliant, button)("EXEC_DEFAULT", True, **options)
    except RuntimeError as error:
        return str(error).strip()
    return result


def positions(items):
    points = np.empty((len(items), 3), np.float32)
    items.foreach_get("co", points.ravel())
    return points


def play(names, frames):
    """Frames × the meshes' vertices, in the world and with y up."""
    played = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        graph = bpy.context.evaluated_depsgraph_get()
        points = []
        for mesh in (bpy.data.objects[name].evaluated_get(graph) for name in names):
            matrix = np.array(mesh.matrix_world)
            points.append(positions(mesh.data.vertices) @ matrix[:3, :3].T + matrix[:3, 3])
        played.append(np.concatenate(points)[:, [0, 2, 1]] * [1, 1, -1])
    return np.array(played).tolist()


def shapes(name):
    key = bpy.data.objects[name].data.shape_keys
    return {shape.name: positions(shape.data).tolist() for shape in key.key_blocks} if key else {}


def weights(name):
    mesh = bpy.data.objects[name]
    names = mesh.vertex_groups.keys()
    return [{names[each.group]: each.weight for each in vertex.groups} for vertex in mesh.data.vertices]


def state():
    """All that a job could change."""
    bpy.context.view_layer.update()

    def animation(owner):
        data = owner.animation_data
        return data and [data.action and data.action.name, [(t.name, t.mute) for t in data.nla_tracks]]

    def digest(value):
        return hashlib.sha256(repr(value).encode()).hexdigest()

    kinds = ("scenes", "objects", "meshes", "armatures", "actions", "shape_keys")
    found = {kind: [(each.name, each.users) for each in getattr(bpy.data, kind)] for kind in kinds}
    found["now"] = [bpy.context.scene.frame_current, bpy.context.mode, bpy.context.object.name]
    for item in bpy.context.scene.objects:
        found["object " + item.name] = [
            item.select_get(),
            item.parent and item.parent.name,
            np.round(item.matrix_world, 5).tolist(),
            item.modifiers.keys(),
            animation(item),
            item.pose and digest([np.round(bone.matrix_basis, 5).tolist() for bone in item.pose.bones]),
            item.type == "MESH" and digest([shapes(item.name), weights(item.name)]),
        ]
    return found


class Layout:
    """Notes what a panel draws, and holds each call to the parameters that Blender has."""

    def __init__(self):
        self.drawn = []

    def __getattr__(self, name):
        parameters = bpy.types.UILayout.bl_rna.functions[name].parameters

        def draw(*arguments, **options):
            assert set(options) <= set(parameters.keys())
            assert (
                options.get("icon", "NONE")
                in bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items
            )
            if name == "operator" or "text" in options:
                self.drawn.append(options.get("text") or arguments[0])
            return SimpleNamespace() if name == "operator" else self

        return draw


class Window:
    """A context with what Blender lacks when it has no window: a sidebar, timers and handlers of events."""

    def __init__(self):
        self.timers = []
        self.region = SimpleNamespace(width=10_000)
        self.window_manager = SimpleNamespace(
            pliant=bpy.context.window_manager.pliant,
            windows=[],
            event_timer_add=lambda *_, **__: self.timers.append("timer") or "timer",
            event_timer_remove=self.timers.remove,
            modal_handler_add=lambda _: None,
        )

    def __getattr__(self, name):
        return getattr(bpy.context, name)


def panel():
    layout = Layout()
    bpy.types.PLIANT_PT_jobs.draw(SimpleNamespace(layout=layout), Window())
    return layout.drawn


clicked = SimpleNamespace(operator=None, window=None)


def click_rig():
    """Blender sends no events without a window, so the operator's own methods are given them."""
    kind = bpy.types.PLIANT_OT_rig
    methods = {name: getattr(kind, name) for name in ("invoke", "modal", "make_job", "_advance")}
    clicked.operator, clicked.window = type("Clicked", (), {**methods, "report": lambda *_: None})(), Window()
    return clicked.operator.invoke(clicked.window, None).pop()


def send(kind):
    """Returns what the operator makes of an event, and how many timers are left."""
    result = clicked.operator.modal(clicked.window, SimpleNamespace(type=kind, value="PRESS"))
    return result.pop(), len(clicked.window.timers)


def main():
    pipe = Connection(int(sys.argv[1]))
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((globals()[function](*arguments), None))
        except Exception:
            pipe.send((None, traceback.format_exc()))


if __name__ == "__main__":
    main()
