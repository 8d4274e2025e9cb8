"""glTF that other programs compressed, and glTF that is past a limit."""

import base64
import json
import resource
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import SAMPLES, diagonal, info, read_glb, read_obj, run


def pack(source, *options):
    if not shutil.which("gltfpack"):
        pytest.skip("gltfpack is not installed")
    subprocess.run(["gltfpack", "-i", source, "-o", "packed.glb", *options], check=True, capture_output=True)
    return "packed.glb"


def apart(a, b):
    """The furthest that a row of either is from the other's rows, as packing renumbers them."""
    distances = np.linalg.norm(a[:, None] - b[None], axis=-1)
    return max(distances.min(0).max(), distances.min(1).max())


@pytest.mark.parametrize("options", [[], ["-c"], ["-cc"], ["-cc", "-noq"], ["-cf"]])
def test_a_packed_animation_matches_its_plain_twin(animals, options):
    frames = np.load(animals / "gallop.npy")[:24:8]
    np.save("plain.npy", frames)
    run("convert", "plain.npy", "--mesh", animals / "dog.obj", "-o", "plain.glb")
    packed = pack("plain.glb", "-af", "24", "-vp", "16", *options)
    done = run("convert", packed, "--mesh", animals / "dog.obj", "-o", "back.npy", "--verbose")
    assert "corner by corner" in done.stderr
    assert np.abs(np.load("back.npy") - frames).max() < 1e-4 * diagonal(frames[0])


def test_a_packed_skin_matches_its_plain_twin(data):
    plain = data / "formats" / "gltf" / "Fox" / "Fox.gltf"
    for name, file in (("plain", plain), ("packed", pack(plain, "-cc", "-af", "24", "-ar", "16"))):
        run("convert", file, "--clip", "Walk", "--frame", 5, "-o", f"{name}.npy")
    expected = np.load("plain.npy")[0]
    assert apart(np.load("packed.npy")[0], expected) < 1e-3 * diagonal(expected)


def test_quantised_uvs_get_their_range_back():
    Path("a.mtl").write_text("newmtl skin\nmap_Kd missing.png\n")
    Path("a.obj").write_text(
        "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\n"
        "vt 0.25 0.5\nvt 3 0.5\nvt 0.25 0.75\nusemtl skin\nf 1/1 2/2 3/3\n"
    )
    run("convert", "a.obj", "-o", "plain.glb")
    run("convert", pack("plain.glb", "-c"), "--bones", "none", "-o", "back.glb")
    document, array = read_glb("back.glb")
    uvs = array(document["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"])
    assert apart(uvs, np.array([[0.25, 0.5], [3, 0.5], [0.25, 0.25]])) < 1e-3
    assert "KHR_texture_transform" not in json.dumps(document)


def test_a_vrm_is_a_glb():
    run("convert", SAMPLES / "house.obj", "-o", "house.glb")
    shutil.copy("house.glb", "house.vrm")
    assert info("house.vrm") == info("house.glb")
    run("convert", "house.vrm", "-o", "back.obj")
    assert np.allclose(read_obj("back.obj")[0][:7], read_obj(SAMPLES / "house.obj")[0])


def scene(nodes=1, vertices=3, corners=3, primitives=1, targets=0, instances=0, images=0):
    """Every accessor reads the same zeros."""
    size = 12 * max(vertices, corners, instances)
    uri = "data:application/octet-stream;base64," + base64.b64encode(bytes(size)).decode()
    primitive = {"attributes": {"POSITION": 0}, "indices": 1, "targets": [{"POSITION": 0}] * targets}
    node = {"mesh": 0}
    if instances:
        node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 2}}}
    shapes = ((5126, "VEC3", vertices), (5125, "SCALAR", corners), (5126, "VEC3", instances))
    return json.dumps(
        {
            "asset": {"version": "2.0"},
            "buffers": [{"byteLength": size, "uri": uri}],
            "bufferViews": [{"buffer": 0, "byteLength": size}],
            "accessors": [{"bufferView": 0, "componentType": c, "type": t, "count": n} for c, t, n in shapes],
            "meshes": [{"primitives": [primitive] * primitives}],
            "materials": [{}],
            "images": [{"bufferView": 0}] * images,
            "nodes": [node] * nodes,
        }
    )


PAST_LIMITS = {
    "nodes": lambda: json.dumps({"asset": {"version": "2.0"}, "nodes": [{}] * 1_000_001}),
    "values in its JSON": lambda: "[" + "0," * 50_000_001 + "0]",
    "vertices": lambda: scene(nodes=2001, vertices=100_000),
    "corners": lambda: scene(nodes=33_400, corners=60_000),
    "primitives": lambda: scene(nodes=1001, primitives=1000),
    "scene's primitives": lambda: scene(nodes=11, instances=100_000),
    "morph weights": lambda: scene(nodes=10_001, targets=1000),
    "images": lambda: scene(vertices=100_000, images=4000),
}


@pytest.mark.parametrize("what", PAST_LIMITS)
def test_a_gltf_past_a_limit_is_refused_in_a_gigabyte(what):
    Path("large.gltf").write_text(PAST_LIMITS[what]())
    done = run(
        *("info", "large.gltf", "--threads", 1),
        status=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    assert f"{what} are past the limit" in done.stderr
