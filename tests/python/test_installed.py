"""The wheel and the C++ library as users get them, outside the checkout, on the manual's examples."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from studio_client import studio
from support import ROOT, SAMPLES, run, solve


def examples(page, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)
    assert blocks
    return blocks


def call(*words):
    return run(*words[1:], program=words[0], env={"PATH": "/usr/bin:/bin"}).stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The bin folder of a clean environment."""
    wheels = list((ROOT / "build" / "dist").glob("*.whl"))
    if not wheels:
        pytest.skip("./dev wheel has not been run")
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", f"{wheels[0]}[usd]"], check=True)
    return folder / "bin"


def test_the_wheel_carries_its_libraries(installed):
    package = next(installed.parent.glob("lib/*/site-packages/pliant"))
    loaded = dict(re.findall(r"(lib[\w+]+)\.so\S* => (\S+)", call("ldd", next(package.glob("_core*.so")))))
    from_system = {name for name, path in loaded.items() if not path.startswith(str(package))}
    assert from_system <= {"libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libgcc_s"}
    assert {"libtbb", "libmetis", "libgeos"} <= loaded.keys()
    assert all((package / name).exists() for name in ("py.typed", "_core.pyi", "notices/README"))


def test_the_installed_package_poses_the_lion(installed, data):
    cat, lion = data / "transfer/cat-poses", data / "transfer/lion-poses"
    job = (
        "transfer",
        "--source",
        cat / "cat-reference.obj",
        "--poses",
        cat / "cat-0*.obj",
        "--target",
        lion / "lion-reference.obj",
        "--markers",
        data / "transfer/markers-cat-lion.yml",
    )
    call(installed / "pliant", *job, "--backend", "cpu", "-o", "lion.npy")
    np.testing.assert_array_equal(np.load("lion.npy"), solve(*job))


def test_the_installed_package_runs_the_demo_and_its_studio_writes_usd(installed):
    call(ROOT / "tools/demo", installed / "pliant", ".")
    run("transfer", "--poses", "dance.bvh", "--target", "person-8.obj", "-o", "built.glb")
    assert Path("person-8.glb").read_bytes() == Path("built.glb").read_bytes()
    with studio(Path(), program=installed / "pliant") as client:
        assert ".usdc" in [each["extension"] for each in client.ask("list")["formats"]]
        words = ["transfer", "--poses", "dance.bvh", "--target", "person-8.obj", "-o", "pliant-studio/a.usdc"]
        assert client.ask("run", words=words, load={"name": words[-1]})["bytes"].tobytes()[:8] == b"PXR-USDC"


def test_the_python_examples_run(installed):
    call(installed / "pliant", "example", "-o", ".")
    Path("jobs.jsonl").write_text(examples("batches.md", "json")[0])
    call(installed / "python", "-W", "error", "-c", "\n".join(examples("python.md", "python")))
    assert all(Path(name).exists() for name in ("sauropod.glb", "morph.usdc", "sauropod.pc2", "shot-2.pc2"))
    refused = run("batch", "jobs.jsonl", "--dask", program=installed / "pliant", status=2)
    assert "install pliant[dask]" in refused.stderr


def test_the_stub_is_the_modules():
    fresh = run(ROOT / "tools/make_stub.py", program=sys.executable).stdout

    def declarations(text):
        return [
            ast.dump(node)
            for node in ast.parse(text).body
            if not isinstance(node, ast.Import | ast.ImportFrom)
        ]

    assert declarations((ROOT / "python/pliant/_core.pyi").read_text()) == declarations(fresh), (
        "run ./dev format"
    )


def test_a_cmake_project_runs_the_cxx_examples(tmp_path):
    cmake = shutil.which("cmake")
    call(cmake, "--install", ROOT / "build", "--prefix", "prefix")
    Path("CMakeLists.txt").write_text(examples("api.md", "cmake")[0])
    # Each example may use what those before it declared, or declare it anew.
    blocks = examples("api.md", "cpp")
    Path("main.cpp").write_text(
        "#include <pliant/pliant.hpp>\nint main() {" + "{".join(blocks) + "}" * len(blocks)
    )
    call(cmake, "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tmp_path / 'prefix'}")
    call(cmake, "--build", "out")
    assert str(ROOT) not in Path("out/build.ninja").read_text()

    call("prefix/bin/pliant", "example", "-o", ".")
    call("prefix/bin/pliant", "example", "creatures", "-o", ".")
    call("prefix/bin/pliant", "tool", "sauropod.obj", "-o", "tool.json")
    shutil.copy(SAMPLES / "eel.svg", "fish.svg")
    shutil.copytree(ROOT / "data", "data")
    call("out/app")
    meshes = ("--source", "dog.obj", "--target", "sauropod.obj")
    run("transfer", *meshes, "--poses", "gallop.npy", "--rigidity", 0.5, "-o", "command.pc2")
    assert Path("sauropod.pc2").read_bytes() == Path("command.pc2").read_bytes()
