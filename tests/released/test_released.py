"""Holds the build to what the release did with the same programs, command lines and files."""

import json
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import PLIANT, ROOT, diagonal, furthest, statuses

HERE = Path(__file__).resolve().parent
BUILD = PLIANT.parents[1]
#: The release's results came from the CPU, and its refusals of CUDA from a machine without a GPU.
ENVIRONMENT = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": str(BUILD / "package")}
COMMANDS = [line for line in (HERE / "commands.txt").read_text().splitlines() if line[:1].isdigit()]
RELEASED = json.loads((HERE / "results.json").read_text())
#: PyTorch is Debian's, which ./dev installs.
SYSTEM_TORCH = "import sys; sys.path.append('/usr/lib/python3/dist-packages')\n"
#: The points that are kept of each result, evenly spread over its frames and vertices.
SAMPLES = 20


def call(*words, status=0):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=ENVIRONMENT)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def keys_of(value, path=""):
    """The path of every key and item, alone and with the type of its value."""
    kinds = {bool: "boolean", int: "number", float: "number", str: "string", list: "list", dict: "object"}
    found = {path}
    if value is not None:
        found.add(f"{path}:{kinds[type(value)]}")
    if isinstance(value, dict):
        found.update(*(keys_of(item, f"{path}/{key}") for key, item in value.items()))
    if isinstance(value, list):
        found.update(*(keys_of(item, f"{path}/*") for item in value))
    return found


def sampled(frames):
    points = np.reshape(frames, (-1, 3)).astype(float)
    return {
        "shape": list(np.shape(frames)),
        "diagonal": np.linalg.norm(np.ptp(np.reshape(frames, (-1, *np.shape(frames)[-2:]))[0], axis=0)),
        "points": points[np.linspace(0, len(points) - 1, SAMPLES).astype(int)],
    }


def summary_of(path):
    """What has to stay the same in a file, read without any of Pliant's code."""
    raw = path.read_bytes()
    if path.suffix == ".npy":
        array = np.load(path)
        return {"indices": array.tolist()} if array.dtype.kind in "iu" else sampled(array)
    if path.suffix == ".pc2":
        vertices, start, rate, frames = struct.unpack_from("<iffi", raw, 16)
        points = np.frombuffer(raw, "<f4", offset=32).reshape(frames, vertices, 3)
        return {"start": start, "rate": rate, **sampled(points)}
    if path.suffix == ".obj":
        return sampled(np.array([line.split()[1:4] for line in raw.splitlines() if line[:2] == b"v "], float))
    if path.suffix == ".png":
        return {"size": list(struct.unpack_from(">II", raw, 16))}
    if path.suffix == ".jsonl":
        jobs = [json.loads(line) for line in raw.splitlines()]
        fields = ("id", "line", "status", "exit_status", "outputs", "stdout")
        return {"keys": keys_of(jobs), "jobs": [[job[field] for field in fields] for job in jobs]}
    if path.suffix in (".json", ".map"):
        content = json.loads(raw)
        if "deformed" not in content:
            return {"keys": keys_of(content)}
        return {key: content[key] for key in ("size", "basis", "outside")} | sampled(content["deformed"])
    return {}


def outcome_of(*words, status=0):
    """A summary of each file that a program makes, and of what it prints for scripts to read."""
    before = set(Path().rglob("*"))
    done = call(*words, status=status)
    found = {}
    for path in sorted(set(Path().rglob("*")) - before):
        # Only the name of a batch's state folder is promised, not those of the records in it.
        if path.parent == Path() and path.is_file():
            found[str(path)] = summary_of(path)
        elif path.parent.suffix != ".state":
            found[str(path)] = {}
    if status > 1:
        assert done.stderr
    elif "--json" in words:
        found["stdout"] = {"keys": keys_of(json.loads(done.stdout))}
    elif "route" in words and status == 0:
        found["stdout"] = {"text": done.stdout}
    return found


def tolerance_of(words):
    """As CONTRIBUTING.md states them, for a command line or a result's name."""
    if words.startswith(("lattice", "tool", "animate")):
        return 1e-5
    return 1e-2 if "markers" in words else 1e-4


def assert_as_released(case, found):
    """A later build may add keys and files, unless the release wrote none."""
    released = RELEASED[case]
    assert released.keys() <= found.keys() and bool(released) == bool(found)
    for name, expected in released.items():
        for field, value in expected.items():
            if field == "keys":
                assert set(value) <= found[name][field], name
            elif field == "points":
                tolerance = tolerance_of(case[2:] if case[0].isdigit() else name)
                apart = np.linalg.norm(found[name][field] - value, axis=1).max()
                assert apart <= tolerance * expected["diagonal"], name
            elif field != "diagonal":
                assert found[name][field] == value, f"{name}: {field}"


def copy_files():
    shutil.copytree(HERE / "files", ".", dirs_exist_ok=True, copy_function=shutil.copyfile)


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_line(line):
    status, *words = shlex.split(line)
    copy_files()
    found = outcome_of(PLIANT, *words, status=int(status))
    assert_as_released(line, found)


def test_an_older_batch_is_run_again_and_then_done():
    copy_files()
    for status in ("done", "skipped"):
        call(PLIANT, "batch", "jobs.jsonl")
        assert statuses() == [status] * 8


def test_stored_files_give_the_frames_that_they_gave():
    copy_files()
    shutil.copytree(HERE / "stored-6cabf33", ".", dirs_exist_ok=True)
    stored = {path: np.load(path) for path in Path("frames").glob("*.npy")}
    shutil.rmtree("frames")
    Path("frames").mkdir()
    call(PLIANT, "batch", "stored.jsonl")
    assert len(stored) == 4
    for path, frames in stored.items():
        assert furthest(np.load(path), frames) <= tolerance_of(path.name) * diagonal(frames[0]), path


def test_an_older_record_still_tells_which_files_were_a_jobs_own():
    copy_files()
    shutil.copytree(HERE / "stored-6cabf33", ".", dirs_exist_ok=True)
    Path("stored.jsonl").write_text(
        Path("stored.jsonl").read_text().replace('"--frames", 3', '"--frames", 2')
    )
    assert len(list(Path("frames").glob("bent.*.ply"))) == 3
    call(PLIANT, "batch", "stored.jsonl")
    assert len(list(Path("frames").glob("bent.*.ply"))) == 2


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    call("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def compiled(source, prefix, folder):
    """The program, built by the manual's CMake project against the installed library."""
    shutil.copy(HERE / "manual/CMakeLists.txt", folder)
    shutil.copy(source, folder / "main.cpp")
    call("cmake", "-S", folder, "-B", folder / "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", folder / "out")
    return folder / "out/app"


def test_every_python_call():
    copy_files()
    found = outcome_of(sys.executable, HERE / "every_call.py")
    assert_as_released("every_call.py", found)


def only_named(found):
    """The manual's inputs are whatever the build generates, so its results are not the release's."""
    return {name: {} for name in found}


def test_the_manuals_cxx(prefix, animals, tmp_path_factory):
    program = compiled(HERE / "manual/main.cpp", prefix, tmp_path_factory.mktemp("project"))
    shutil.copytree(animals, ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "data", "data")
    shutil.copy(HERE / "files/eel.svg", "fish.svg")
    call(PLIANT, "example", "creatures", "-o", ".")
    call(PLIANT, "tool", "sauropod.obj", "-o", "tool.json")
    assert_as_released("manual/main.cpp", only_named(outcome_of(program)))


def test_the_manuals_python(animals):
    shutil.copytree(animals, ".", dirs_exist_ok=True)
    shutil.copy(HERE / "manual/jobs.jsonl", ".")
    found = outcome_of(sys.executable, "-W", "error", HERE / "manual/main.py")
    assert_as_released("manual/main.py", only_named(found))


def test_the_manuals_research(animals):
    shutil.copytree(animals, ".", dirs_exist_ok=True)
    found = outcome_of(sys.executable, "-c", SYSTEM_TORCH + (HERE / "manual/research.py").read_text())
    assert "convergence.png" in found


@pytest.mark.parametrize("script", sorted(HERE.glob("manual/*.sh")), ids=lambda path: path.stem)
def test_the_manuals_commands(script):
    shutil.copytree(ROOT / "data", "data")
    call("bash", "-ec", f'PATH="{PLIANT.parent}:$PATH"; . "{script}"')
    outputs = re.findall(r"-o ([\w-]+\.\w+)", script.read_text())
    assert outputs and all(Path(name).stat().st_size > 0 for name in outputs)
