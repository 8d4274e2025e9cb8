"""Times the playing of a character's clips beside Blender's, and how that grows with the number of clips.

Both evaluate every frame of every clip to vertices in memory, on one thread. Times are CPU seconds, and the
fastest of several runs, taken in turns. Reading the file, and making a plan or a graph, are left out of the
comparison and are part of the growth.
"""

import base64
import json
import math
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pliant
from blender_check import TOLERANCE, apart, diagonal
from blender_session import Blender
from common import DATA, PLIANT, Points, Row, beside, fastest_times

MANNEQUIN = "rigs/mannequin-clips.glb"
#: The mannequin's.
FPS = 24
ROUNDS = 3


def times_of(asset: pliant.Asset) -> list[Points]:
    return [np.arange(math.floor(clip.duration * FPS + 1e-2) + 1) / FPS for clip in asset.clips]


def plan(asset: pliant.Asset) -> pliant.Playback:
    return pliant.Playback(asset, backend="cpu", threads=1)


def play_all(playback: pliant.Playback, times: list[Points]) -> float:
    """Each clip's frames take the place of the last one's, as each of Blender's frames does."""
    frames = np.ones((max(map(len, times)), playback.vertex_count, 3), np.float32)
    start = time.process_time()
    for clip, each in enumerate(times):
        playback.apply(clip, each, dtype=np.float32, out=frames[: len(each)])
    return time.process_time() - start


def rows(_folder: Path) -> Iterator[Row]:
    if DATA is None:
        return
    asset = pliant.read_asset(DATA / MANNEQUIN)
    playback, times = plan(asset), times_of(asset)
    names = [clip.name for clip in asset.clips]
    with Blender(one_thread=True) as blender:
        blender.load(DATA / MANNEQUIN)
        error = 0.0
        for clip, each in enumerate(times):
            some = each[[0, len(each) // 2, -1]]
            theirs = blender.play(some, names[clip]).vertices
            gap = apart(playback.apply(clip, some, dtype=np.float32), theirs)
            error = max(error, gap / diagonal(theirs[0]))
        if not error < TOLERANCE:
            raise RuntimeError(f"Blender plays the mannequin {error:.1e} of its diagonal from Pliant")
        rounds = [
            (
                sum(
                    blender.call("time_clip", t.tolist(), name) for t, name in zip(times, names, strict=True)
                ),
                play_all(playback, times),
            )
            for _ in range(ROUNDS)
        ]
    case = f"the mannequin's {len(times)} clips, {sum(map(len, times))} frames"
    peer, ours = np.min(rounds, axis=0)
    yield beside("Blender", "Playing clips", case, playback.vertex_count, peer, ours, gap_to_peer=error)


def write_chain(path: Path, clips: int, joints: int = 50) -> None:
    """A triangle at the end of a chain. Each clip moves each node, with an accessor of its own."""
    numbers = np.array([0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0], "<f4").tobytes()
    floats = {"componentType": 5126, "type": "VEC3"}
    document = {
        "asset": {"version": "2.0"},
        "buffers": [
            {
                "byteLength": len(numbers),
                "uri": "data:application/octet-stream;base64," + base64.b64encode(numbers).decode(),
            }
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(numbers)}],
        "accessors": [
            {**floats, "bufferView": 0, "count": 3, "min": [0, 0, 0], "max": [1, 1, 0]},
            {
                **floats,
                "bufferView": 0,
                "byteOffset": 36,
                "count": 2,
                "type": "SCALAR",
                "min": [0],
                "max": [1],
            },
            *[{**floats, "bufferView": 0, "byteOffset": 44, "count": 2}] * (joints * clips),
        ],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "nodes": [*({"children": [j]} for j in range(1, joints)), {"mesh": 0}],
        "scenes": [{"nodes": [0]}],
        "animations": [
            {
                "name": f"clip{c}",
                "samplers": [{"input": 1, "output": 2 + joints * c + j} for j in range(joints)],
                "channels": [
                    {"sampler": j, "target": {"node": j, "path": "translation"}} for j in range(joints)
                ],
            }
            for c in range(clips)
        ],
    }
    path.write_text(json.dumps(document))


def plan_and_play(asset: pliant.Asset) -> float:
    start = time.process_time()
    playback = plan(asset)
    return time.process_time() - start + play_all(playback, times_of(asset))


def growth(folder: Path) -> Iterator[Row]:
    if DATA is not None:
        asset = pliant.read_asset(DATA / MANNEQUIN)
        copies = [replace(clip, name=f"{clip.name} {n}") for n in range(10) for clip in asset.clips]
        more = replace(asset, clips=copies)
        once, tenfold = np.min([(plan_and_play(asset), plan_and_play(more)) for _ in range(ROUNDS)], axis=0)
        yield {
            "case": "The mannequin, in memory",
            "clips": len(asset.clips),
            "seconds": once,
            "tenfold": tenfold,
        }
    counts = (30, 300)
    for count in counts:
        write_chain(folder / f"{count}.gltf", count)
        subprocess.run([PLIANT, "convert", f"{count}.gltf", "-qo", f"{count}.fbx"], cwd=folder, check=True)
    for name, extension in (("glTF", "gltf"), ("FBX", "fbx")):
        words = ["--clip", "all", "--threads", "1", "--backend", "cpu", "-qo", "out.npy"]
        commands = {str(n): [os.fspath(PLIANT), "convert", f"{n}.{extension}", *words] for n in counts}
        once, tenfold = (each.cpu for each in fastest_times(folder, commands, ROUNDS).values())
        yield {
            "case": f"A chain, from {name} to frames",
            "clips": counts[0],
            "seconds": once,
            "tenfold": tenfold,
        }
