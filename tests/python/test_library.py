"""What the build holds the C++ library to."""

import json
import re
import shlex
import subprocess

import pytest
from support import ROOT, run

BUILD = ROOT / "build"


def test_a_layer_cannot_include_one_above_it():
    commands = json.loads((BUILD / "compile_commands.json").read_text())

    def can_include(layer, header):
        entry = next(e for e in commands if f"pliant_{layer}_objects" in e["command"])
        flags = [word for word in shlex.split(entry["command"]) if word.startswith(("-I", "-std"))]
        source = f'#if !__has_include("{header}")\n#error\n#endif\n'
        compiler = ["c++", "-E", *flags, "-x", "c++", "-"]
        return subprocess.run(compiler, input=source, text=True, capture_output=True).returncode == 0

    for low, high, header in [
        ("mesh", "io", "files/text.hpp"),
        ("lattice", "morph", "rigidity/plan.hpp"),
        ("rigidity", "character", "anatomy/face.hpp"),
        ("rigidity", "character", "pairing/map.hpp"),
        ("rigidity", "character", "character/contact.hpp"),
        ("rigidity", "jobs", "character/face/rig.hpp"),
        ("scene", "jobs", "jobs/options.hpp"),
        ("batch", "cli", "cli/grammar.hpp"),
    ]:
        assert (can_include(low, header), can_include(high, header)) == (False, True), header


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        ('#include "face_tables.hpp"', False),
        ('#include "cpu/contact.hpp"', False),
        ('#include "contact/puppet.hpp"', False),
        ("if (plan.target.is_face()) return;", False),
        ("if (options.ground) return;", False),
        ("terms.push_back(match.face);", True),
    ],
)
def test_the_solver_cannot_mention_faces_or_feet(tmp_path, line, allowed):
    (tmp_path / "rigidity/rigidity").mkdir(parents=True)
    (tmp_path / "rigidity/rigidity/plan.cpp").write_text(line)
    listing = tmp_path / "layers.cmake"
    listing.write_text((BUILD / "layers/layers.cmake").read_text() + "set(layers rigidity)\n")
    check = ["cmake", f"-DLAYERS={listing}", "-DNM=true", "-P", ROOT / "cmake/CheckLayers.cmake"]
    result = subprocess.run(check, text=True, capture_output=True)
    assert (result.returncode == 0, "may not mention" in result.stderr) == (allowed, not allowed)


def test_the_shared_library_shows_only_the_public_api():
    symbols = run("--dynamic", "--defined-only", "--demangle", BUILD / "libpliant.so", program="nm").stdout
    names = set(re.findall(r"^\w+ [TW] (pliant::\w+)", symbols, re.M))
    assert {"pliant::Session", "pliant::run_batch", "pliant::stream", "pliant::Transfer"} <= names
    public = "".join(header.read_text() for header in (ROOT / "include/pliant").iterdir())
    declared = set(re.findall(r"(?:class|struct) (\w+)|(\w+)\(", public))
    assert {name.removeprefix("pliant::") for name in names} <= {a or b for a, b in declared} | {"operator"}
    assert "CLI::" not in symbols
    assert "kernels" not in re.sub(r"//.*", "", public)
