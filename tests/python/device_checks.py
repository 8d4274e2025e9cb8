"""Every call that takes arrays on a GPU, held to the same call on the host.

usage: device_checks.py torch|cupy|emulated|emulated-torch|emulated-cupy|emulated-others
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
    """Each array is filled at the end of a long queue on a stream that Pliant knows nothing of.

    The arrays are on the last GPU, while the first is current.
    """

    allocates = True

    def __init__(self):
        import torch

        self.torch = torch
        self.device = torch.cuda.device_count() - 1
        with torch.cuda.device(self.device):
            torch.cuda.set_stream(torch.cuda.Stream())

    def put(self, values):
        with self.torch.cuda.device(self.device):
            ready = self.torch.tensor(values, dtype=self.torch.float32, device="cuda")
            array = self.torch.full_like(ready, np.nan)
            self.torch.cuda._sleep(400_000_000)
            return array.copy_(ready)

    def get(self, array, shape):
        assert isinstance(array, self.torch.Tensor)
        return array.cpu().numpy()


class Cupy:
    allocates = True

    def __init__(self):
        import cupy

        self.cupy = cupy
        self.device = cupy.cuda.runtime.getDeviceCount() - 1
        with cupy.cuda.Device(self.device):
            self.stream = cupy.cuda.Stream(non_blocking=True)
            self.stream.use()
        source = (
            'extern "C" __global__ void stall() { for (auto end = clock64() + 400000000; clock64() < end;); }'
        )
        self.stall = cupy.RawKernel(source, "stall")

    def put(self, values):
        with self.cupy.cuda.Device(self.device):
            ready = self.cupy.asarray(values, np.float32)
            array = self.cupy.full_like(ready, np.nan)
            self.stall((1,), (1,), ())
            array[...] = ready
            return array

    def get(self, array, shape):
        assert isinstance(array, self.cupy.ndarray)
        with array.device:
            return array.get()


def stretches():
    """A mesh, three poses of it, and a transfer that takes them."""
    mesh = pliant.read_mesh(ROOT / "data/morphs/dodecahedron.obj")
    poses = np.float32([mesh.positions * [1, 1 + f / 9, 1] for f in range(3)])
    return (
        mesh,
        poses,
        pliant.Transfer(mesh, mesh.with_positions(2 * mesh.positions), rigidity=1, iterations=2),
    )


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

    mesh, poses, transfer = stretches()
    agrees(lambda given, out: transfer.apply(given, out=out, **there), poses)
    agrees(lambda given, out: transfer.apply(given, out=out, **there), poses[0])
    arap = pliant.Arap(mesh, [0, 5, 9], iterations=2)
    agrees(lambda _, out: arap.apply(poses[:, [0, 5, 9]], out=out, **there))

    tool = pliant.Tool.around(poses[2], margin=0.5)
    tool.deformed = tool.rest**2
    lattice = pliant.Lattice(tool)
    agrees(lambda given, out: lattice.apply(given, out=out, **there), poses)
    agrees(lambda given, out: lattice.apply(given, tool.at([0.5, 1]), out=out, **there), poses[0])
    agrees(lambda given, out: lattice.apply(given, tool.at([0, 0.5, 1]), out=out, **there), poses)

    lake = pliant.Population(**there)
    lake.stock([pliant.read_drawing(ROOT / "tests/samples/eel.svg")], 2)
    agrees(lambda _, out: lake.read(out))
    crowd = pliant.Crowd(pliant.read_graph(ROOT / "data/states/character.json", **there), 2, **there)
    agrees(lambda _, out: crowd.read(out))

    swelling = pliant.Asset(mesh, blendshapes=[pliant.Blendshape("a", pliant.Offsets([1], [[0, 1, 2]]))])
    swelling.clips.append(pliant.Clip("a", 1, [pliant.Track(0, "weight", [0, 1], [0, 1])]))
    playback = pliant.Playback(swelling, **there)
    agrees(lambda _, out: playback.apply(0, [0.25, 1], out=out))

    if library.allocates:
        check_research(library)
        check_strides(library)
    if isinstance(library, Torch):
        check_autograd(library)
    with pytest.raises(pliant.InputError, match="so the job has to run there"):
        transfer.apply(library.put(poses), backend="cpu")
    with pytest.raises(pliant.InputError, match="out has shape"):
        transfer.apply(library.put(poses), out=library.put(poses[:2]))
    agrees(lambda _, out: transfer.apply(poses, out=out, **there))

    if hasattr(library.put(poses), "requires_grad"):
        frames = transfer.apply(library.put(poses).requires_grad_())
        assert not frames.requires_grad
        np.testing.assert_allclose(library.get(frames, None), transfer.apply(poses, **there), atol=1e-5)
        with pytest.raises(pliant.InputError, match="out requires a gradient"):
            transfer.apply(library.put(poses), out=library.put(poses).requires_grad_())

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


def check_strides(library):
    """Every other frame of an array, as an input and as `out`."""
    _, poses, transfer = stretches()
    expected = transfer.apply(poses, backend="cuda", device=library.device)
    both = np.repeat(poses, 2, 0)
    both[1::2] = 7
    for _ in range(2):
        np.testing.assert_allclose(
            library.get(transfer.apply(library.put(both)[::2]), None), expected, atol=1e-5
        )
        whole = library.put(both)
        out = whole[::2]
        assert transfer.apply(library.put(poses), out=out) is out
        np.testing.assert_allclose(library.get(whole, None)[::2], expected, atol=1e-5)
        np.testing.assert_array_equal(library.get(whole, None)[1::2], 7)


def check_autograd(library):
    """A sum's cotangent is one number, with strides of 0."""
    import pliant.torch

    _, poses, transfer = stretches()
    given = library.put(poses).requires_grad_()
    pliant.torch.transfer(transfer, given).sum().backward()
    on_host = library.torch.tensor(poses, requires_grad=True)
    pliant.torch.transfer(transfer, on_host, backend="cpu").sum().backward()
    np.testing.assert_allclose(library.get(given.grad, None), on_host.grad, atol=1e-4)


def check_research(library):
    """Starts, gradients and linear systems, whose results are new arrays."""
    there = {"backend": "cuda", "device": library.device}

    def agrees(call, *given):
        expected = call(*given)
        for _ in range(2):
            found = call(*map(library.put, given))
            np.testing.assert_allclose(
                found if isinstance(found, np.ndarray) else library.get(found, None), expected, atol=1e-4
            )

    mesh, poses, transfer = stretches()
    seeds = np.sin(poses)
    agrees(lambda x, start: transfer.apply(x, start=start, chain=True, **there), poses, poses[2])
    agrees(lambda x, c: transfer.gradient(x, c, **there), poses, seeds)
    arap = pliant.Arap(mesh, [0, 5, 9], iterations=2)
    agrees(lambda x, c: arap.gradient(x, c, **there), poses[:, [0, 5, 9]], seeds)
    tool = pliant.Tool.around(poses[2], margin=0.5)
    tool.deformed = tool.rest**2
    agrees(lambda x, c: pliant.Lattice(tool).gradient(x, c, **there), poses, seeds)
    agrees(lambda x, c: pliant.Lattice(tool).gradients(x, c, **there).deformed, poses, seeds)
    system = pliant.Cholesky(([2.0, -1, -1, 2], [0, 1, 0, 1], [0, 2, 4]))
    agrees(lambda b: system.solve(b, refine=True, **there), poses[0, 0, :2])
    agrees(lambda b, c: system.gradients(b, c, **there).values, poses[0, :2], seeds[0, :2])
    values, b = np.outer([1, 2, 3], [2.0, -1, -1, 2]), poses[:3, :2].copy()
    agrees(lambda v, x: system.batch(v).solve(x, **there), values, b)
    agrees(lambda v, x: system.batch(v).gradients(x, x, **there).values, values, b)
    agrees(
        lambda x, y: pliant.Araps([arap, arap]).apply([x, y], **there)[1],
        poses[0, [0, 5, 9]],
        poses[:, [0, 5, 9]],
    )
    agrees(lambda x: pliant.Transfers([transfer]).apply_each([x], **there)[0], poses)


def check_other_libraries(stand_ins):
    stand_ins.install_jax()
    _, poses, transfer = stretches()
    expected = transfer.apply(poses, backend="reference")
    for kind, reason in ((stand_ins.JaxArray, "immutable"), (stand_ins.ReadOnlyArray, "read-only")):
        out = stand_ins.Array(np.full(poses.shape, np.nan))
        transfer.apply(kind(poses), out=out)
        np.testing.assert_allclose(out.memory.read(), expected.ravel(), atol=1e-5)
        out = kind(poses)
        with pytest.raises(pliant.InputError, match=f"out.*{reason}"):
            transfer.apply(kind(poses), out=out)
        np.testing.assert_array_equal(out.memory.read(), poses.ravel())
    with pytest.raises(pliant.InputError, match=r"poses: .*strided"):
        transfer.apply(stand_ins.SparseArray(poses), out=out)
    with pytest.raises(pliant.InputError, match=r"poses: .*contiguous"):
        transfer.apply(stand_ins.Array(poses)[::2], out=stand_ins.Array(poses[::2]))


def main(name):
    if not name.startswith("emulated-"):
        return check({"emulated": Emulated, "torch": Torch, "cupy": Cupy}[name]())
    import stand_ins

    if name == "emulated-others":
        return check_other_libraries(stand_ins)
    return check({"emulated-torch": stand_ins.Torch, "emulated-cupy": stand_ins.Cupy}[name]())


if __name__ == "__main__":
    main(sys.argv[1])
