"""FBX outputs, read without any of Pliant's code and read back with it."""

import struct
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from puppet import FPS, SECONDS, Puppet, data_uri, turn
from scipy.spatial.transform import Rotation, Slerp
from support import SAMPLES, diagonal, furthest, info, read_obj, run, warnings_of
from test_engines import frames_of
from test_glb_elsewhere import FIGURE, FILES, write_fbx

TICKS = 46_186_158_000
NUMBERS = {"C": "u1", "I": "<i4", "L": "<i8", "F": "<f4", "D": "<f8"}


class Record(NamedTuple):
    name: str
    values: list
    children: list

    def __call__(self, name):
        return next(child for child in self.children if child.name == name)

    @property
    def label(self):
        return self.values[1].partition(b"\0")[0].decode()

    @property
    def properties(self):
        return {p.values[0].decode(): p.values[4:] for p in self("Properties70").children}


def read_value(raw, at):
    kind, at = chr(raw[at]), at + 1
    if kind in NUMBERS:
        value = np.frombuffer(raw, NUMBERS[kind], 1, at)
        return value.item(), at + value.nbytes
    if kind in "RS":
        end = at + 4 + struct.unpack_from("<I", raw, at)[0]
        return raw[at + 4 : end], end
    count, packed, size = struct.unpack_from("<III", raw, at)
    stored = raw[at + 12 : at + 12 + size]
    array = np.frombuffer(zlib.decompress(stored) if packed else stored, NUMBERS[kind.upper()])
    assert len(array) == count
    return array, at + 12 + size


def read_records(raw, at):
    """Up to the empty record that ends them, and the offset after that."""
    records = []
    while any(head := struct.unpack_from("<IIIB", raw, at)):
        end, count, size, length = head
        record = Record(raw[at + 13 : at + 13 + length].decode(), [], [])
        at = start = at + 13 + length
        for _ in range(count):
            value, at = read_value(raw, at)
            record.values.append(value)
        assert at == start + size
        if at < end:
            record.children[:], at = read_records(raw, at)
        assert at == end
        records.append(record)
    return records, at + 13


class Fbx:
    def __init__(self, source, *options):
        self.warnings = warnings_of(run("convert", source, *options, "-o", "out.fbx"))
        self.raw = Path("out.fbx").read_bytes()
        records, self.end = read_records(self.raw, 27)
        self.root = Record("", [], records)
        self.objects = {record.values[0]: record for record in self.root("Objects").children}
        self.links = [[*record.values[1:], b""][:3] for record in self.root("Connections").children]

    def find(self, kind, label):
        return next(o for o in self.objects.values() if (o.name, o.label) == (kind, label))

    def members(self, owner, kind, slot=""):
        found = [
            self.objects[a] for a, b, name in self.links if (b, name.decode()) == (owner.values[0], slot)
        ]
        return [member for member in found if member.name == kind]

    def curves(self, take, node, slot):
        in_take = {o.values[0] for o in self.members(self.find("AnimationLayer", take), "AnimationCurveNode")}
        [own] = [
            o
            for o in self.members(self.find("Model", node), "AnimationCurveNode", slot)
            if o.values[0] in in_take
        ]
        return [self.members(own, "AnimationCurve", f"d|{axis}")[0] for axis in "XYZ"]


def keys_of(curve):
    return curve("KeyTime").values[0] / TICKS, curve("KeyValueFloat").values[0]


def test_it_has_the_tables_and_the_footer_that_autodesks_reader_needs():
    fbx = Fbx(Puppet().write())
    assert fbx.warnings == []
    assert fbx.raw.startswith(b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", 7400))
    assert " ".join(record.name for record in fbx.root.children) == (
        "FBXHeaderExtension FileId CreationTime Creator GlobalSettings Documents References Definitions "
        "Objects Connections Takes"
    )
    assert len(fbx.raw) % 16 == 0
    assert fbx.raw[fbx.end : fbx.end + 2] == b"\xfa\xbc"
    assert fbx.raw[-140:-16] == struct.pack("<I", 7400) + bytes(120)
    declared = {
        kind.values[0].decode(): kind("Count").values[0] for kind in fbx.root("Definitions").children[2:]
    }
    assert declared == {"GlobalSettings": 1, **Counter(o.name for o in fbx.objects.values())}
    assert all({a, b} <= {0, *fbx.objects} for a, b, _ in fbx.links)
    takes = {take.values[0]: take("LocalTime").values for take in fbx.root("Takes").children[1:]}
    assert takes == {name: [0, TICKS] for name in (b"spin", b"blink", b"still")}
    assert [fbx.find("Model", name).values[2] for name in ("hips", "between", "body")] == [
        b"LimbNode",
        b"Null",
        b"Mesh",
    ]
    assert Fbx("puppet.gltf").raw == fbx.raw


def test_the_ids_are_those_of_a_real_file_with_the_same_time(data):
    fbx, raw = Fbx(SAMPLES / "house.obj"), (data / "rigs/avatar.fbx").read_bytes()
    records, end = read_records(raw, 27)
    assert records[1:3] == fbx.root.children[1:3]
    assert (raw[end : end + 16], raw[-140:]) == (fbx.raw[fbx.end : fbx.end + 16], fbx.raw[-140:])


def test_the_bind_pose_undoes_each_cluster():
    puppet = Puppet()
    fbx = Fbx(puppet.write())
    pose = {n("Node").values[0]: n("Matrix").values[0] for n in fbx.find("Pose", "BindPose").children[3:]}
    for name in puppet.bones:
        cluster, world = fbx.find("Deformer", name), puppet.world(name).T
        assert pose[fbx.find("Model", name).values[0]].reshape(4, 4) == pytest.approx(world, abs=1e-6)
        assert cluster("TransformLink").values[0].reshape(4, 4) == pytest.approx(world, abs=1e-6)
        assert cluster("Transform").values[0].reshape(4, 4) @ world == pytest.approx(np.eye(4), abs=1e-5)


@pytest.mark.parametrize("node", ["hips", "neck", "hat"])
def test_angles_follow_the_rotation_between_keys_too(node):
    puppet = Puppet()
    fbx = Fbx(puppet.write())
    times = np.linspace(0, 1, 20 * FPS + 1)
    angles = np.stack([np.interp(times, *keys_of(c)) for c in fbx.curves("spin", node, "Lcl Rotation")], 1)
    before = turn("xyz", fbx.find("Model", node).properties.get("PreRotation", [0, 0, 0]))
    [keys] = [track[2] for track in puppet.clips["spin"] if track[:2] == (node, "rotation")]
    wanted = Slerp(SECONDS, Rotation.from_quat(keys))(times)
    degrees = np.degrees((wanted.inv() * before * turn("xyz", angles)).magnitude())
    assert degrees[::20].max() < 1e-3
    assert degrees.max() < 1.5
    if node == "hips":
        assert angles == pytest.approx(np.outer(times, [0, 720, 0]), abs=1e-3)


def test_steps_stay_steps_and_constant_runs_keep_only_their_ends():
    fbx = Fbx(Puppet().write())
    x, y, _ = fbx.curves("blink", "chest", "Lcl Translation")
    assert x("KeyAttrFlags").values[0].tolist() == [2]
    assert keys_of(x)[0] * FPS == pytest.approx([0, 7, 8, 15, 16, 23, 24])
    assert keys_of(x)[1].tolist() == [1, 1, 6, 6, 11, 11, 16]
    assert keys_of(y)[0].tolist() == [0, 1]


def test_each_clip_comes_back_with_its_vertices_in_order():
    puppet = Puppet()
    puppet.clips["fast"] = [("head", "rotation", turn("x", np.linspace(0, 90, 31)[:, None] ** 1.1).as_quat())]
    Fbx(puppet.write())
    assert info("out.fbx")["fps"] == 30
    for clip in puppet.clips:
        wanted = frames_of("convert", "puppet.gltf", "--clip", clip, "--fps", 30)
        assert furthest(frames_of("convert", "out.fbx", "--clip", clip), wanted) < 1e-5 * diagonal(wanted[0])


@pytest.mark.parametrize("method", ["Linear", "DualQuaternion", "Blend"])
def test_dual_quaternions_and_in_betweens_play_as_before(method):
    shares = "Indexes: *2 { a: 2,5 } BlendWeights: *2 { a: 0.25,1 }"
    text = (SAMPLES / "hinge.fbx").read_text().replace('"Linear" }', f'"{method}"\n{shares} }}')
    Path("hinge.fbx").write_text(text)
    fbx = Fbx("hinge.fbx")
    assert fbx.find("Deformer", "strip_skin")("SkinningType").values == [method.encode()]
    assert ["1 in-between became" in warning for warning in fbx.warnings] == [True]
    wanted = frames_of("convert", "hinge.fbx", "--clip", "bend")
    assert furthest(frames_of("convert", "out.fbx", "--clip", "bend"), wanted) < 1e-6


@pytest.mark.parametrize("name", FILES)
def test_units_and_axes_are_kept(blender, name):
    centimetres, axes = FILES[name]
    to_file = write_fbx(centimetres, axes)
    fbx = Fbx("figure.fbx")
    stated = {key: values[0] for key, values in fbx.root("GlobalSettings").properties.items()}
    assert stated["UnitScaleFactor"] == pytest.approx(centimetres)
    assert tuple((stated[a] + 1) * stated[a + "Sign"] for a in ("CoordAxis", "UpAxis", "FrontAxis")) == axes
    assert fbx.find("Geometry", "figure")("Vertices").values[0] == pytest.approx((FIGURE @ to_file).ravel())
    # Blender does not mirror a file.
    if name != "left-handed":
        blender.load("out.fbx")
        assert furthest(blender.play([0]).vertices[0], FIGURE) < 1e-5


def test_a_hidden_mesh_stays_hidden():
    hidden = (
        'Model: 20, "Model::ghost", "Mesh" { Properties70: { P: "Visibility", "", "", "A", 0 } }\n\tModel: 3,'
    )
    text = (SAMPLES / "hinge.fbx").read_text().replace("Model: 3,", hidden)
    Path("hinge.fbx").write_text(text.replace('C: "OO",1,2', 'C: "OO",1,20 C: "OO",20,0 C: "OO",1,2'))
    fbx = Fbx("hinge.fbx")
    assert [fbx.find("Model", name).properties.get("Visibility") for name in ("ghost", "strip")] == [
        [0],
        None,
    ]


def test_an_objs_polygons_uvs_colours_and_textures_are_kept():
    png = b"\x89PNG stands for a picture"
    Path("skin.png").write_bytes(png)
    Path("a.mtl").write_text("newmtl skin\nmap_Kd skin.png\nnewmtl bare\nmap_Kd missing.png\n")
    Path("a.obj").write_text(
        "mtllib a.mtl\nv 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 1 1 0 0 0 1\nv 0 1 0 1 1 0\nv 2 0 0 0 1 1\n"
        "vt 0.25 0.5\nvt 3 0.5\nusemtl skin\nf 1/1 2/2 3/1 4/2\nusemtl bare\nf 2/2 5/1 3/1\n"
    )
    fbx = Fbx("a.obj")
    assert ["missing.png" in warning for warning in fbx.warnings] == [True]
    mesh = fbx.find("Geometry", "a")
    assert mesh("PolygonVertexIndex").values[0].tolist() == [0, 1, 2, -4, 1, 4, -3]
    assert mesh("LayerElementNormal")("Normals").values[0].tolist() == [0, 0, 1] * 7
    uvs, colors = mesh("LayerElementUV"), mesh("LayerElementColor")
    assert uvs("UV").values[0][::2][uvs("UVIndex").values[0]].tolist() == [0.25, 3, 0.25, 3, 3, 0.25, 0.25]
    assert colors("Colors").values[0][::4][colors("ColorIndex").values[0]].tolist() == [1, 0, 0, 1, 0, 0, 0]
    materials = fbx.members(fbx.find("Model", "a"), "Material")
    assert [materials[slot].label for slot in mesh("LayerElementMaterial")("Materials").values[0]] == [
        "skin",
        "bare",
    ]
    [texture] = fbx.members(materials[0], "Texture", "DiffuseColor")
    assert fbx.members(texture, "Video")[0]("Content").values == [png]
    run("convert", "out.fbx", "-o", "back.obj")
    assert read_obj("back.obj")[1] == read_obj("a.obj")[1]


def test_gltfs_textures_are_embedded_and_the_others_are_counted():
    images = [b"\x89PNG colour", b"\xff\xd8\xff normals", b"\x89PNG glow", b"\x89PNG metal"]
    moved = {"KHR_texture_transform": {"offset": [0.5, 0.25], "scale": [2, 4]}}
    puppet = Puppet()
    surface = {
        "baseColorTexture": {"index": 0, "extensions": moved},
        "metallicRoughnessTexture": {"index": 3},
    }
    puppet.extras = {
        "images": [{"uri": data_uri(image), "name": "same"} for image in images],
        "textures": [{"source": n} for n in range(4)],
        "materials": [
            {
                "name": "skin",
                "pbrMetallicRoughness": surface,
                "normalTexture": {"index": 1},
                "emissiveTexture": {"index": 2},
            }
        ],
    }
    fbx = Fbx(puppet.write())
    assert ["left out 1 texture" in warning for warning in fbx.warnings] == [True]
    material = fbx.find("Material", "skin")
    textures = [
        fbx.members(material, "Texture", s)[0] for s in ("DiffuseColor", "NormalMap", "EmissiveColor")
    ]
    assert [fbx.members(texture, "Video")[0]("Content").values[0] for texture in textures] == images[:3]
    assert [texture.label for texture in textures] == ["same.png", "same.jpg", "same_2.png"]
    placed = textures[0].properties
    assert (placed["Scaling"], placed["Translation"]) == ([2, 4, 1], [0.5, -3.25, 0])


def test_a_key_that_no_float_holds_is_refused_and_leaves_no_file():
    puppet = Puppet()
    puppet.clips["blink"][0] = ("body", "weights", np.outer(SECONDS, [1e37, 0]))
    done = run("convert", puppet.write(), "-o", "out.fbx", status=2)
    assert "out.fbx: a key of" in done.stderr
    assert [path.name for path in Path().iterdir()] == ["puppet.gltf"]
