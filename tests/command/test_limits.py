"""Input past a stated limit is refused by name, in a process that could not have held it."""

import json
import resource
import struct
from pathlib import Path

import numpy as np
import pytest
from support import run, write_json

GIB = 2**30
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
POINT = {"type": "mesh", "file": "t.obj"}
PLANE = {"type": "mesh", "plane": {"size": [1, 1], "segments": [4096, 4096]}}
LATTICE = {"type": "lattice", "size": [64, 64, 64], "box": {"min": [0, 0, 0], "max": [1, 1, 1]}}


def text(name, make):
    return lambda: Path(name).write_text(make())


def sparse(name, size, start=b""):
    """A file that takes no room on disk."""

    def write():
        with Path(name).open("wb") as file:
            file.write(start)
            file.truncate(len(start) + size)

    return write


def cache(frames, vertices, name="c.pc2"):
    header = struct.pack("<12siiffi", b"POINTCACHE2", 1, vertices, 0, 1, frames)
    return sparse(name, 12 * frames * vertices, header)


def document(name, **keys):
    return lambda: write_json(name, **keys)


def several(*steps):
    return lambda: [step() for step in steps]


def group(*children):
    return {"type": "group", "children": children}


def doubling(times, leaf):
    return {"0": leaf} | {str(n + 1): group(str(n), str(n)) for n in range(times)}


def states(count, **keys):
    return [{"name": str(n), **keys} for n in range(count)]


def tool(*size, **keys):
    return document("t.json", size=size, box=LATTICE["box"], moves=[], **keys)


def kit(**head):
    return document("kit.json", head=head, body="t.obj", junction="t.obj", tail="t.obj", fin="t.obj")


def nothing():
    pass


ARAP = "arap t.obj --handles h.csv -o a.npy"
MARKED = "correspond --source t.obj --target t.obj -o a.map "
SCENE = "animate s.json -o a.npy"
CREATURE = "creature fish.csv -o a.npy "
LATTICED = "lattice t.obj --tool t.json -o a.npy"
NAMES = [str(n) for n in range(2001)]

CASES = {
    "vertices in a cache": (cache(1, 200_000_001), "info c.pc2", "200000000"),
    "vertices in a PLY": (
        sparse(
            "a.ply",
            600_000_003,
            b"ply\nformat binary_little_endian 1.0\nelement vertex 200000001\n"
            b"property char x\nproperty char y\nproperty char z\nend_header\n",
        ),
        "info a.ply",
        "200000000",
    ),
    "frames": (cache(10_000_001, 1), "info c.pc2", "10000000"),
    "frames in a GLB": (cache(65_536, 3), "convert c.pc2 --mesh t.obj -o a.glb", "65535"),
    "bytes in a GLB": (cache(60_000, 10_000), "convert c.pc2 -o a.glb", "limit of 4"),
    "a file that is read whole": (sparse("a.obj", 64 * GIB + 1), "info a.obj", "64 GiB"),
    "corners in a face": (
        text("a.obj", lambda: TRIANGLE + "f" + " 1 2" * 500_001 + "\n"),
        "info a.obj",
        "1000000 corners",
    ),
    "bytes of JSON": (sparse("s.json", GIB + 1), SCENE, "1073741824"),
    "depth of JSON": (text("s.json", lambda: "[" * 129), SCENE, "128"),
    "bytes in a table": (sparse("h.csv", GIB), ARAP, "512 MiB"),
    "bytes in a table's line": (text("h.csv", lambda: "1," * 600_000), ARAP, "1 MiB"),
    "rows in a table": (text("h.csv", lambda: "1\n" * 25_000_000), ARAP, "5000000 rows"),
    "markers in YAML": (
        text("m.yml", lambda: "markers: [" + "1," * 1_100_000),
        MARKED + "--markers m.yml",
        "2 MiB",
    ),
    "a list of points": (
        sparse("p.pp", GIB),
        MARKED + "--source-markers p.pp --target-markers p.pp",
        "8 MiB",
    ),
    "size in a solve": (
        several(text("t.obj", lambda: TRIANGLE.replace("v 1", "v 1e31")), text("h.csv", lambda: "0\n")),
        ARAP,
        "1e",
    ),
    "frames in a preview": (nothing, "preview t.obj --frames 257 -o a.png", "256"),
    "pixels in a preview": (
        cache(256, 3),
        "preview c.pc2 --mesh t.obj --frames 256 --size 2048 -o a.png",
        "pixels",
    ),
    "a lattice's side": (tool(2, 257, 2), LATTICED, "256"),
    "a lattice's points": (tool(256, 256, 256), LATTICED, "262144"),
    "a Bézier side": (tool(33, 2, 2, basis="bezier"), LATTICED, "32"),
    "shapes in a scene": (document("s.json", root=group(*[PLANE] * 13)), SCENE, "200000000"),
    "copies in a scene": (document("s.json", nodes=doubling(4, PLANE), root="4"), SCENE, "200000000"),
    "copies of a file in a scene": (
        document("s.json", nodes=doubling(27, POINT), root="27"),
        SCENE,
        "200000000",
    ),
    "lattices in a scene": (
        document("s.json", nodes=dict.fromkeys(NAMES, LATTICE), root=POINT),
        SCENE,
        "200000000",
    ),
    "corners in a scene": (
        several(
            text("t.obj", lambda: TRIANGLE + "f 1 2 3\n" * 999),
            document("s.json", nodes=doubling(20, POINT), root="20"),
        ),
        SCENE,
        "2000000000 corners",
    ),
    "nodes in a scene": (document("s.json", root=group(*[POINT] * 100_000)), SCENE, "100000 nodes"),
    "depth of a scene": (document("s.json", nodes=doubling(40, POINT), root="40"), SCENE, "32 nodes"),
    "segments of a shape": (
        document("s.json", root={"type": "mesh", "plane": {"size": [1, 1], "segments": [4097, 4096]}}),
        SCENE,
        "4097",
    ),
    "states": (document("g.json", states=states(4097)), "route g.json 0", "4096"),
    "transitions": (
        document("g.json", states=states(2001), transitions=[{"from": NAMES, "to": NAMES}]),
        "route g.json 0",
        "4000000",
    ),
    "transitions from a state": (
        document("g.json", states=states(1), transitions=[{"from": ["0"] * 256, "to": ["0"] * 256}]),
        "route g.json 0",
        "65534",
    ),
    "a graph's clips": (
        several(cache(1000, 1000), document("g.json", states=states(501, clip="c.pc2"))),
        "play g.json 0 -o a.npy",
        "500000000",
    ),
    "a script's length": (
        several(document("g.json", mesh="t.obj", states=states(1)), document("s.json", duration=86_401)),
        "play g.json --script s.json -o a.npy",
        "86400",
    ),
    "bytes in a drawing": (sparse("d.svg", GIB), "creature d.svg -o a.npy", "64 MiB"),
    "bytes in a file of drawings": (sparse("d.ndjson", 5 * GIB), "creature d.ndjson -o a.npy", "4 GiB"),
    "points in a table": (text("fish.csv", lambda: "1,2\n" * 5_000_000), CREATURE, "200000"),
    "points in JSON": (
        text("d.json", lambda: "[" + "[1,2]," * 10_000_000 + "[1,2]]"),
        "creature d.json -o a.npy",
        "200000",
    ),
    "elements in an SVG": (
        text("d.svg", lambda: "<svg>" + "<g/>" * 15_000_000 + "</svg>"),
        "creature d.svg -o a.npy",
        "200000",
    ),
    "strokes": (
        text("d.json", lambda: json.dumps([[[0, 0], [1, n]] for n in range(2001)])),
        "creature d.json -o a.npy",
        "2000",
    ),
    "segments in a drawing": (
        lambda: np.savetxt("fish.csv", np.random.default_rng(0).random((5100, 2))),
        CREATURE,
        "5000",
    ),
    "creatures": (nothing, CREATURE + "--count 2000001", "2000000"),
    "vertices in a lake": (nothing, CREATURE + "--count 2000000", "200000000"),
    "paths in a lake": (
        text("p.txt", lambda: "1 2\n" * 10_001),
        CREATURE + "--count 10000 --path p.txt",
        "100000000",
    ),
    "vertices in a part": (
        several(cache(1000, 100_001), kit(mesh="c.pc2", animation="c.pc2")),
        CREATURE + "--kit kit.json",
        "100000",
    ),
    "frames in a part": (
        several(cache(1001, 3), kit(mesh="t.obj", animation="c.pc2")),
        CREATURE + "--kit kit.json",
        "1000",
    ),
    "jobs": (
        text("j.jsonl", lambda: '{"args": ["info", "t.obj"]}\n' * 1_000_001),
        "batch j.jsonl",
        "1000000",
    ),
    "bytes in a jobs file": (sparse("j.jsonl", GIB), "batch j.jsonl", "512 MiB"),
    "bytes in a job": (text("j.jsonl", lambda: "[1," * 6_000_000), "batch j.jsonl", "16 MiB"),
}


def capped(*arguments, status=0):
    # Each thread sets address space aside, which the cap counts.
    return run(
        *arguments,
        "--threads",
        1,
        "--backend",
        "cpu",
        status=status,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (GIB, GIB)),
    )


@pytest.fixture(autouse=True)
def small_inputs(in_scratch_folder):
    Path("t.obj").write_text(TRIANGLE)
    Path("fish.csv").write_text("100,0\n60,26\n0,10\n-30,0\n0,-10\n60,-26\n")
    yield
    for file in Path().iterdir():
        file.unlink()


@pytest.mark.parametrize("case", CASES)
def test_a_limit_is_checked_before_the_memory_is_taken(case):
    prepare, command, limit = CASES[case]
    prepare()
    assert limit in capped(*command.split(), status=2).stderr


def test_a_long_table_takes_little_more_than_its_text():
    tool(2, 2, 2)()
    Path("w.txt").write_text("1\n" * 25_000_000)
    assert "there are 25000000 weights" in capped(*LATTICED.split(), "--weights", "w.txt", status=2).stderr


def test_a_route_reads_no_frames_but_knows_the_clips_lengths():
    several(cache(100_000, 1000, "long.pc2"), cache(10, 1000, "short.pc2"))()
    clips = [{"name": name, "clip": f"{name}.pc2"} for name in ("long", "short")]
    ways = [{"from": "0", "to": ["long", "short"]}, {"from": ["long", "short"], "to": "1"}]
    write_json("g.json", states=states(2) + clips, transitions=ways, costs="clips")
    assert capped("route", "g.json", 0, 1).stdout == "0\nshort\n1\n"


def test_the_longest_scribble_gives_the_blot_that_it_fills():
    random = np.random.default_rng(0)
    turns = random.uniform(0, 2 * np.pi, 4900)
    np.savetxt("fish.csv", np.stack([2 * np.cos(turns), np.sin(turns)], 1))
    capped(*CREATURE.split())
    size = np.ptp(np.load("a.npy")[0], axis=0)
    assert size[1] / size[0] == pytest.approx(0.5, abs=0.1)
