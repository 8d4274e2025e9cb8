"""The code that a default build ships runs on every GPU that its toolkit knows."""

import re

import pytest
from support import ROOT, run


def runs_on(gpu, entry):
    """Machine code runs on later GPUs of its major version, and PTX on any later GPU."""
    number, _, kind = entry.partition("-")
    return int(number) <= gpu and (kind != "real" or int(number) // 10 == gpu // 10)


def test_every_architecture_has_code():
    cache = (ROOT / "build" / "CMakeCache.txt").read_text()
    nvcc = re.search(r"^CUDAToolkit_NVCC_EXECUTABLE:FILEPATH=(.*nvcc)$", cache, re.MULTILINE)
    if not nvcc:
        pytest.skip("built without the CUDA Toolkit")
    known = [int(gpu) for gpu in re.findall(r"sm_(\d+)", run("--list-gpu-code", program=nvcc[1]).stdout)]
    assert {75, 110} <= set(known)
    cmake = (ROOT / "cmake" / "Cuda.cmake").read_text()
    shipped = re.search(r'set\(PLIANT_CUDA_ARCHITECTURES "([^"]+)"', cmake)[1].split(";")
    future = max(known) + 10
    assert [gpu for gpu in [*known, future] if not any(runs_on(gpu, entry) for entry in shipped)] == []
