"""Every call that takes arrays on a GPU, held to the same call on the host.

usage: device_checks.py emulated|torch|cupy
"""

import sys
from pathlib import Path

import numpy as np
import pliant
import pytest
from pliant import _arrays, _core

ROOT = Path(__file__).resolve().parents[2]


class Emulated:
    """Arrays on the emulator's second device. Their values arrive only if their stream is waited for."""

    allocates = False
    device = 1

    def put(self, values):
        return _core.ForeignArray(np.ascontiguousarray(values, np.float32), list(values.shape), self.device)

    def get(self, array, shape):
        return array.read().reshape(shape)


class Torch:
    """Each array is filled at the end of a long queue on a stream that Pliant knows nothing of."""

    allocates = True
    device = 0

    def __init__(self):
        import torch

        self.torch = torch
        torch.cuda.set_stream(torch.cuda.Stream())

    def put(self, values):
        ready = self.torch.tensor(values, dtype=self.torch.float32, device="cuda")
        array = self.torch.full_like(ready, np.nan)
        self.torch.cuda._sleep(400_000_000)
        return array.copy_(ready)

    def get(self, array, shape):
        assert isinstance(array, self.torch.Tensor)
        return array.cpu().numpy()


class Cupy:
    allocates = True
    device = 0

    def __init__(self):
        import cupy

        self.cupy = cupy
        self.stream = cupy.cuda.Stream(non_blocking=True)
        self.stream.use()
        source = (
            'extern "C" __global__ void stall() { for (auto end = clock64() + 400000000; clock64() < end;); }'
        )
        self.stall = cupy.RawKernel(source, "stall")

    def put(self, values):
        ready = self.cupy.asarray(values, np.float32)
        array = self.cupy.full_like(ready, np.nan)
        self.stall((1,), (1,), ())
        array[...] = ready
        return array

    def get(self, array, shape):
        assert isinstance(array, self.cupy.ndarray)
        return array.get()


def check(library):
    there = {"backend": "cuda", "device": library.device}

    def agrees(call, given=None):
        expected = call(given, None)
        # The first call allocates, which waits for the whole device and would hide a missing wait.
        for _ in range(2):
            out = library.put(np.full(expected.shape, np.nan))
            assert call(None if given is None else library.put(given), out) is out
            np.testing.assert_allclose(library.get(out, expected.shape), expected, atol=1e-5)
        if given is not None and library.allocates:
            np.testing.assert_allclose(library.get(call(library.put(given), None), None), expected, atol=1e-5)

    mesh = pliant.read_mesh(ROOT / "data/morphs/dodecahedron.obj")
    poses = np.float32([mesh.positions * [1, 1 + f / 9, 1] for f in range(3)])
    transfer = pliant.Transfer(mesh, mesh.with_positions(2 * mesh.positions), rigidity=1, iterations=2)
    agrees(lambda given, out: transfer.apply(given, out=out), poses)
    agrees(lambda given, out: transfer.apply(given, out=out), poses[0])
    arap = pliant.Arap(mesh, [0, 5, 9], iterations=2)
    agrees(lambda _, out: arap.apply(poses[:, [0, 5, 9]], out=out))

    tool = pliant.Tool.around(poses[2], margin=0.5)
    tool.deformed = tool.rest**2
    lattice = pliant.Lattice(tool)
    agrees(lambda given, out: lattice.apply(given, out=out), poses)
    agrees(lambda given, out: lattice.apply(given, tool.at([0.5, 1]), out=out), poses[0])
    agrees(lambda given, out: lattice.apply(given, tool.at([0, 0.5, 1]), out=out), poses)

    lake = pliant.Population(**there)
    lake.stock([pliant.read_drawing(ROOT / "tests/samples/eel.svg")], 2)
    agrees(lambda _, out: lake.read(out))
    crowd = pliant.Crowd(pliant.read_graph(ROOT / "data/states/character.json"), 2, **there)
    agrees(lambda _, out: crowd.read(out))

    with pytest.raises(pliant.InputError, match="so the job has to run there"):
        transfer.apply(library.put(poses), backend="cpu")
    with pytest.raises(pliant.InputError, match="out has shape"):
        transfer.apply(library.put(poses), out=library.put(poses[:2]))
    with pytest.raises(pliant.InputError, match="poses must be on the GPU too"):
        transfer.apply(poses, out=library.put(poses))

    if isinstance(library, Emulated):
        cloud = np.random.default_rng(1).random((20_000, 3))
        points, out = library.put(cloud), library.put(cloud)
        before = _core.copied_bytes()
        lattice.apply(points, out=out)
        assert _core.copied_bytes() - before < cloud.size, "neither array is copied"
        # The checks above would notice a missing wait: without it, the values have not arrived.
        _arrays._LEGACY_STREAM = -1
        out = library.put(poses)
        with pytest.raises(pliant.SolveError):
            transfer.apply(library.put(poses), out=out)
    else:
        with pytest.raises(pliant.InputError, match="contiguous"):
            transfer.apply(library.put(np.repeat(poses, 2, 0))[::2])


if __name__ == "__main__":
    check({"emulated": Emulated, "torch": Torch, "cupy": Cupy}[sys.argv[1]]())
