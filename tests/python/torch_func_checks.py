"""`pliant.torch` under torch.func. test_torch.py runs this with a PyTorch that has it."""

import numpy as np
import pliant
import pliant.torch as functions
import torch
from common import bent, solid_bar, torus
from torch.func import grad, jacrev, vmap

torch.manual_seed(1)
POINTS, TRIANGLES = torus(100)
RING, HANDLES = pliant.Mesh(POINTS, TRIANGLES), [0, 9, 22, 40, 55, 70, 90]


def near(centre, spread=0.03):
    centre = torch.tensor(np.array(centre, np.float64))
    return centre + spread * torch.randn(3, *centre.shape, dtype=torch.float64)


def check(function, *samples):
    """With each choice of the inputs that vary, against a loop over plain autograd."""

    def loss(*inputs):
        return function(*inputs).sin().sum()

    every = tuple(range(len(samples)))
    for varying in {every, *((i,) for i in every)}:
        axes = tuple(0 if i in varying else None for i in every)
        given = [each if i in varying else each[0] for i, each in enumerate(samples)]
        results, gradients = vmap(function, axes)(*given), vmap(grad(loss, every), axes)(*given)
        summed = grad(lambda *inputs, axes=axes: vmap(loss, axes)(*inputs).sum(), every)(*given)
        totals = [torch.zeros_like(each) for each in given]
        for s in range(3):
            own = [each[s if i in varying else 0].clone().requires_grad_() for i, each in enumerate(samples)]
            torch.testing.assert_close(results[s], function(*own), atol=2e-3, rtol=0)
            for i, expected in enumerate(torch.autograd.grad(loss(*own), own)):
                assert (gradients[i][s] - expected).abs().max() < 0.02 * expected.abs().max(), (varying, i)
                totals[i][s if i in varying else ...] += expected
        for found, expected in zip(summed, totals, strict=True):
            assert (found - expected).abs().max() < 0.02 * expected.abs().max(), varying


arap = pliant.Arap(RING, HANDLES, iterations=2000)
positions, rigidity = near(bent(POINTS, 0.3)[HANDLES]), near(np.ones(len(POINTS)), 0.1)
check(lambda x, r: functions.arap(arap, x, rigidity=r), positions, rigidity)
transfer = pliant.Transfer(RING, RING.with_positions(POINTS * [1.2, 1, 0.9]), iterations=2000)
poses = near(bent(POINTS, 0.3), 0.01)
check(lambda x, r: functions.transfer(transfer, x, rigidity=r), poses, rigidity)
check(lambda x, w: functions.transfer(transfer, x, animation_weight=w), poses, rigidity)
tool = pliant.Tool.around(POINTS, (3, 3, 3), margin=0.3)
check(lambda x, d: functions.lattice(pliant.Lattice(tool), x, d), near(POINTS), near(tool.rest))

bar = pliant.TetMesh(*solid_bar(1, 3))
both = pliant.Araps([arap, pliant.Arap(bar, [0, 1, 2, 13, 14, 15])])
check(lambda *x: torch.cat(functions.araps(both, x)), positions, near(bar.points[[0, 1, 2, 13, 14, 15]]))

values = [3.0, -1, -1, 3, -1, -1, 3]
system = pliant.Cholesky((values, [0, 1, 0, 1, 2, 1, 2], [0, 2, 5, 7]))
scaled = torch.tensor(values, dtype=torch.float64) * near([1.0], 0.1)
for shape in ((3,), (3, 2)):
    check(lambda b, v: functions.solve(system, b, v, refine=True), near(np.ones(shape), 1), scaled)
inverse = jacrev(lambda b: functions.solve(system, b, refine=True))(torch.ones(3, dtype=torch.float64))
np.testing.assert_allclose(inverse, np.linalg.inv([[3, -1, 0], [-1, 3, -1], [0, -1, 3]]), 1e-12)
