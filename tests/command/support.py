"""Runs the built command, and reads its results without any of Pliant's code."""

import json
import os
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "tests" / "samples"
PLIANT = ROOT / "build" / "bin" / "pliant"
EMULATED = PLIANT.with_name("pliant-emulated")
BACKENDS = ["reference", "cpu", *(["cuda"] if EMULATED.exists() else [])]


def run(*arguments, status=0, program=PLIANT, **options):
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def solve(*arguments, backend="cpu"):
    """The frames that a command writes. The cuda backend is the emulator's."""
    if backend == "cuda" and not EMULATED.exists():
        pytest.skip("built without the CUDA Toolkit")
    run(
        *arguments,
        "--backend",
        backend,
        "-o",
        "solved.npy",
        program=EMULATED if backend == "cuda" else PLIANT,
    )
    return np.load("solved.npy").astype(float)


def info(*arguments):
    return json.loads(run("info", *arguments, "--json").stdout)


def read_obj(path):
    rows = [line.split() for line in Path(path).read_text(errors="replace").splitlines() if line.strip()]
    points = np.array([row[1:4] for row in rows if row[0] == "v"], float)
    faces = [[int(corner.split("/")[0]) for corner in row[1:]] for row in rows if row[0] == "f"]
    return points, [[v - 1 if v > 0 else v + len(points) for v in face] for face in faces]


def write_obj(path, points, faces):
    lines = [f"v {x!r} {y!r} {z!r}" for x, y, z in points.tolist()]
    Path(path).write_text("\n".join(lines + ["f " + " ".join(str(v + 1) for v in f) for f in faces]) + "\n")
    return path


def write_json(path, **keys):
    Path(path).write_text(json.dumps({"version": 1, **keys}, default=lambda array: array.tolist()))
    return path


def box_points(size, low, high):
    """Evenly spaced control points, u fastest."""
    indices = np.indices(size[::-1])[::-1].reshape(3, -1).T
    fractions = np.where(np.array(size) > 1, indices / np.maximum(np.array(size) - 1, 1), 0.5)
    return low + fractions * np.subtract(high, low)


def tube(around=12, along=30, radius=0.15, length=2.0):
    """An open tube of quads that stands on the origin, ring after ring."""
    angle, height = np.meshgrid(np.arange(around) * 2 * np.pi / around, np.linspace(0, length, along + 1))
    points = np.stack([radius * np.cos(angle), height, -radius * np.sin(angle)], -1).reshape(-1, 3)
    rings = [(r * around + k, r * around + (k + 1) % around) for r in range(along) for k in range(around)]
    return points, [[a, b, b + around, a + around] for a, b in rings]


def warnings_of(done):
    return [line for line in done.stderr.splitlines() if line.startswith("warning: ")]


def edges_of(faces):
    return np.unique(np.sort([(f[k - 1], f[k]) for f in faces for k in range(len(f))]), axis=0)


def lengths(points, edges):
    return np.linalg.norm(points[..., edges[:, 0], :] - points[..., edges[:, 1], :], axis=-1)


def diagonal(points):
    return np.linalg.norm(np.ptp(points, axis=0))


def furthest(a, b):
    return np.linalg.norm(a - b, axis=-1).max()


def rms(vectors):
    return np.sqrt((vectors**2).sum(-1).mean(-1))


def read_glb(path):
    """A GLB's JSON, and a function from an accessor's index to its array."""
    raw = Path(path).read_bytes()
    magic, version, length, json_size = struct.unpack_from("<4sIII", raw)
    assert (magic, version, length, json_size % 4) == (b"glTF", 2, len(raw), 0)
    document = json.loads(raw[20 : 20 + json_size])

    def numbers(part, count, width):
        view = document["bufferViews"][part["bufferView"]]
        assert view["byteOffset"] % 4 == 0
        kind = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}[part["componentType"]]
        return np.frombuffer(raw, kind, count * width, 28 + json_size + view["byteOffset"]).reshape(-1, width)

    def array(index):
        accessor = document["accessors"][index]
        width = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}[accessor["type"]]
        if "bufferView" in accessor:
            return numbers(accessor, accessor["count"], width)
        values = np.zeros((accessor["count"], width), np.float32)
        if sparse := accessor.get("sparse"):
            rows = numbers(sparse["indices"], sparse["count"], 1).ravel()
            values[rows] = numbers({"componentType": 5126} | sparse["values"], sparse["count"], width)
        return values

    return document, array


def write_lines(jobs, path="jobs.jsonl"):
    """A jobs file, from each job's arguments."""
    Path(path).write_text("".join(json.dumps({"id": n, "args": args}) + "\n" for n, args in enumerate(jobs)))


def report(path="jobs.report.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def statuses(path="jobs.report.jsonl"):
    return [entry["status"] for entry in report(path)]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


def run_package(*arguments, status=0):
    """The Python package's command."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "build" / "package")}
    return run("-m", "pliant", *arguments, status=status, program=sys.executable, env=environment)
