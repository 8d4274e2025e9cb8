"""The examples of docs/research.md."""

# ruff: noqa: E402
import numpy as np
import pliant
from scipy.optimize import minimize

dog = pliant.read_mesh("dog.obj")
handles = np.argsort(dog.positions[:, 2])[[0, 400, -1200, -1]]
arap = pliant.Arap(dog, handles, iterations=1000)
hidden = dog.positions[handles] + [[0, 0.1, 0], [0, 0, 0], [0.05, 0, 0], [0.1, 0.1, 0]]
goal = arap.apply(hidden)


def misfit(flat):
    positions = flat.reshape(-1, 3)
    shape = arap.apply(positions)
    return np.sum((shape - goal) ** 2), arap.gradient(positions, 2 * (shape - goal), start=shape).ravel()


fitted = minimize(misfit, dog.positions[handles].ravel(), jac=True, method="L-BFGS-B")

import pliant.torch
import torch

tool = pliant.Tool.around(dog.positions, (4, 4, 6), margin=0.1)
lattice = pliant.Lattice(tool)
points = torch.from_dlpack(dog.positions.copy())
scan = points + 0.1 * torch.sin(points.roll(1, 1))

controls = torch.from_dlpack(tool.rest.copy()).requires_grad_()
optimizer = torch.optim.Adam([controls], lr=0.01)
for _ in range(300):
    optimizer.zero_grad()
    miss = (pliant.torch.lattice(lattice, points, controls) - scan).square().sum(1).mean().sqrt()
    miss.backward()
    optimizer.step()

from matplotlib.figure import Figure

solution = arap.solve(hidden, history=True)
figure = Figure()
energy, step = figure.subplots(2, sharex=True)
energy.semilogy(solution.energy[0])
step.semilogy(solution.steps[0])
energy.set_ylabel("energy"), step.set_ylabel("step"), step.set_xlabel("iteration")
figure.savefig("convergence.png")

from scipy import sparse

matrix = sparse.diags([-1, 2.001, -1], [-1, 0, 1], (1000, 1000))
system = pliant.Cholesky(matrix)  # or (data, indices, indptr); or pliant.MultigridCg
x = system.solve(np.ones((1000, 128)))  # b is n, or n × k
x = system.refactor(2 * matrix).solve(np.ones(1000), refine=True)
