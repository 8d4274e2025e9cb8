import os
import subprocess
import sys
from pathlib import Path

import pliant
import pytest
from support import ROOT

CHECKS = Path(__file__).with_name("device_checks.py")


@pytest.mark.parametrize("library", ["emulated", "emulated-torch", "emulated-cupy", "emulated-others"])
def test_under_the_emulator(library):
    package = ROOT / "build" / "emulated-package"
    if not package.exists():
        pytest.skip("built without the CUDA Toolkit")
    # Any context on the first device is an error.
    environment = {
        "PYTHONPATH": str(package),
        "PLIANT_EMULATOR_DEVICES": "2",
        "PLIANT_EMULATOR_EXCLUSIVE": "0",
    }
    assert subprocess.run([sys.executable, CHECKS, library], env=environment).returncode == 0


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_on_a_gpu(library):
    has_gpu = any(d.backend == "cuda" and d.available for d in pliant.devices())
    if not has_gpu or subprocess.run([sys.executable, "-c", f"import {library}"]).returncode != 0:
        pytest.skip(f"needs a GPU and {library}")
    environment = {**os.environ, "PYTHONPATH": str(Path(pliant.__file__).parent.parent)}
    assert subprocess.run([sys.executable, CHECKS, library], env=environment).returncode == 0
