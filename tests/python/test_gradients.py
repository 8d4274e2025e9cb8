"""Gradients against central differences of the reference backend, on seeded meshes and weights."""

import numpy as np
import pliant
import pytest
from common import bent, torus
from support import ROOT

HOST = ["reference", "cpu"]
#: Differences need solves that have converged far beyond their step.
EXACT = {"tolerance": 1e-11, "iterations": 3000}
USUAL = {"iterations": 1000}


def ring(random, vertices=130):
    points, triangles = torus(vertices)
    return points * random.uniform(0.6, 1.4, 3), triangles


def painted(random, points, least=0.2):
    return least + random.uniform(0.3, 2) * (1 + np.sin(points @ random.normal(size=3)))


def assert_slopes(value, x, gradient, random, step=1e-5):
    """Along the gradient, and along other ways: to 1% of the slope that a way of that length could have."""
    assert np.shape(gradient) == np.shape(x)
    for way in (np.array(gradient), *random.normal(size=(2, *np.shape(x)))):
        way = way / np.abs(way).max()
        slope = (value(x + step * way) - value(x - step * way)) / (2 * step)
        usual = max(abs(slope), np.linalg.norm(gradient) * np.sqrt(np.mean(way**2)))
        assert abs(np.sum(gradient * way) - slope) < 0.01 * usual


def check_both(found, expected_of, random):
    """`found` has a result for each backend. The first is held to differences, and the others to it."""
    for name, (value, x) in expected_of.items():
        first, *others = (getattr(result, name) for result in found)
        assert_slopes(value, x, first, random)
        for other in others:
            assert np.linalg.norm(other - first) < 0.005 * np.linalg.norm(first), name
    assert all(np.all(getattr(result, "converged", True)) for result in found)


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (0, {}),
        (1, {"local_iterations": 0, "tolerance": 1e-6}),
        (2, {"local_iterations": 1}),
        (3, {"solver": "cg"}),
    ],
)
def test_arap(seed, options):
    random = np.random.default_rng(seed)
    points, triangles = ring(random)
    # A loose triangle is carried by the ring.
    points = np.vstack([points, [[1.6, 0, 0.3], [1.7, 0, 0.3], [1.6, 0.1, 0.3]]]) * 10.0 ** (seed - 1)
    mesh = pliant.Mesh(points, np.vstack([triangles, len(points) - np.arange(1, 4)]))
    size = np.abs(points).max()
    handles = random.choice(len(points) - 3, 9, replace=False)
    x = np.array([bent(points / size, amount)[handles] for amount in (0.4, -0.3)]) + random.normal(
        0, 0.03, (2, 9, 3)
    )
    rigidity = painted(random, points / size)
    cotangent = random.normal(size=(2, len(points), 3)) * 10.0 ** (-6 * seed)

    def value(positions, weights):
        plan = pliant.Arap(mesh, handles, rigidity=weights, **options | EXACT | {"solver": "cholesky"})
        return np.sum(plan.apply(size * positions, backend="reference") * cotangent)

    plan = pliant.Arap(mesh, handles, rigidity=rigidity, **options, **USUAL)
    found = [plan.gradients(size * x, cotangent, backend=backend) for backend in HOST]
    check_both(found, {"rigidity": (lambda w: value(x, w), rigidity)}, random)
    assert_slopes(lambda p: value(p, rigidity), x, size * found[1].handles, random)
    assert_slopes(
        lambda p: value(p, rigidity), x, size * plan.gradient(size * x, cotangent, backend="cpu"), random
    )


def test_limbs_that_swing_freely_converge_too(data):
    """Their modes are slow, so that a gradient takes short steps long before it is right."""
    lion = pliant.read_mesh(data / "transfer/lion-poses/lion-reference.obj")
    random = np.random.default_rng(0)
    handles = np.linspace(0, 4999, 12).astype(int)
    x, cotangent = bent(lion.positions[:, ::-1], 0.7)[handles, ::-1], np.sin(5 * lion.positions[:, ::-1])
    ones = np.ones(5000)
    exact = pliant.Arap(lion, handles, rigidity=ones, tolerance=1e-10, iterations=3000)
    shape = exact.apply(x, backend="reference")
    plan = pliant.Arap(lion, handles, rigidity=ones, **USUAL)

    def value(positions, used):
        return np.sum(used.apply(positions, start=shape, backend="reference") * cotangent)

    assert_slopes(lambda p: value(p, exact), x, plan.gradient(x, cotangent, backend="cpu"), random, 1e-4)
    by_weights = plan.gradients(x, cotangent, backend="cpu").rigidity
    assert_slopes(lambda w: value(x, exact.repainted(rigidity=w)), ones, by_weights, random, 1e-2)


def unlike_pair(random, pieces):
    """The target is another ring, in other units and axes. Each has a small ring beside it, or not."""
    (source, triangles), (target, _) = ring(random), ring(random)
    if pieces:
        small, faces = torus(20)
        triangles = np.vstack([triangles, faces + len(source)])
        source, target = (np.vstack([p, 0.15 * small + p[0] + [0.25, 0, 0]]) for p in (source, target))
    return pliant.Mesh(source, triangles), pliant.Mesh(
        30 * target[:, [0, 2, 1]] * [1, 1, -1] + 100, triangles
    )


@pytest.mark.parametrize("case", ["linear", "rigid", "uniform", "handles", "pieces"])
def test_transfer(case):
    random = np.random.default_rng(len(case))
    source, target = unlike_pair(random, case == "pieces")
    poses = np.array([bent(source.positions, amount) + random.normal(size=3) for amount in (0.5, -0.3)])
    poses += random.normal(0, 0.01, poses.shape)
    weights = {"animation_weight": 0.8 if case == "uniform" else painted(random, source.positions)}
    if case != "linear":
        weights["rigidity"] = 0.6 if case == "uniform" else painted(random, source.positions)
    handles = [3, 60] if case == "handles" else []
    goals = target.positions[handles] + random.normal(size=(len(handles), 3)) if handles else None
    cotangent = random.normal(0.3, 1, poses.shape)
    pairing = pliant.correspond(source, target)

    def value(x=poses, places=goals, **changed):
        plan = pliant.Transfer(source, target, pairing, handles=handles, **weights | changed, **EXACT)
        return np.sum(plan.apply(x, places, backend="reference") * cotangent)

    plan = pliant.Transfer(source, target, pairing, handles=handles, **weights, **USUAL)
    expected = {"poses": (value, poses)} | {
        n: (lambda w, n=n: value(**{n: w}), x) for n, x in weights.items()
    }
    if handles:
        expected["handles"] = lambda places: value(places=places), goals
    check_both(
        [plan.gradients(poses, cotangent, goals, backend=backend) for backend in HOST], expected, random
    )


def test_a_handle_that_has_let_go_has_no_gradient():
    random = np.random.default_rng(5)
    points, triangles = ring(random)
    mesh, handles = pliant.Mesh(points, triangles), [0, 9, 40, 70, 100]
    x = np.array([bent(points, 0.3)[handles]] * 2)
    held = np.array([[0, 1, 1, 1, 1], [1, 1, 0, 1, 1]], bool)
    cotangent = random.normal(size=(2, *points.shape))
    gradient = pliant.Arap(mesh, handles, **USUAL).gradient(x, cotangent, held=held)
    exact = pliant.Arap(mesh, handles, **EXACT)
    assert_slopes(
        lambda p: np.sum(exact.apply(p, held=held, backend="reference") * cotangent), x, gradient, random
    )
    assert not gradient[~held].any()


TOOLS = {
    "bspline": {},
    "linear": {"basis": "linear"},
    "long bezier": {"basis": "bezier"},
    "pieces": {"basis": ["piecewise-bezier", "catmull-rom", "cardinal"]},
    "extend": {"outside": "extend"},
    "fade": {"outside": "fade"},
    "curved": {"curved": True},
}


@pytest.mark.parametrize("frames", [(), (2,)], ids=["one", "moving"])
@pytest.mark.parametrize("kind", TOOLS)
def test_lattice(kind, frames):
    random = np.random.default_rng(len(kind))
    box = pliant.Tool.around(np.array([[0, 0, 0], [1, 2, 1.5]]), (7, 5, 4))
    rest = box.rest + (kind == "curved") * 0.05 * np.sin(2 * box.rest[:, ::-1])
    lattice = pliant.Lattice(pliant.Tool(box.size, rest, rest, **TOOLS[kind]))
    deformed = rest + random.normal(0.1, 0.1, (2, *rest.shape))
    points = random.uniform(-0.15, 1.15, (*frames, 150, 3)) * [1, 2, 1.5]
    options = {"weights": random.uniform(0, 1, 150), "fit": None if frames else [[0, 0, 0], [1.2, 1.8, 1.4]]}
    cotangent = random.normal(size=(2, 150, 3))

    def value(x, finals):
        return np.sum(lattice.apply(x, finals, **options, backend="reference") * cotangent)

    found = [lattice.gradients(points, cotangent, deformed, **options, backend=backend) for backend in HOST]
    expected = {
        "points": (lambda x: value(x, deformed), points),
        "deformed": (lambda d: value(points, d), deformed),
    }
    check_both(found, expected, random)


def test_what_is_doubtful_warns_and_what_is_wrong_is_refused():
    points, triangles = torus(130)
    mesh, handles = pliant.Mesh(points, triangles), [0, 40, 70]
    x, cotangent = bent(points, 0.8)[handles], np.ones_like(points)
    for tolerance in (1e-5, 0):
        with pytest.warns(pliant.PliantWarning, match="did not converge"):
            found = pliant.Arap(mesh, handles, iterations=2, tolerance=tolerance).gradients(x, cotangent)
        assert not found.converged[0]
        assert found.rigidity is None
    plan = pliant.Arap(mesh, handles, **USUAL)
    assert not plan.gradient(x, 0 * cotangent).any()
    with pytest.raises(pliant.InputError, match="it must have the result's"):
        plan.gradient(x, cotangent[None])
    cotangent[7, 1] = np.nan
    with pytest.raises(pliant.SolveError, match="cotangent"):
        plan.gradient(x, cotangent)
    with pytest.raises(pliant.InputError, match="NaN"):
        pliant.Lattice(pliant.Tool.around(points)).gradient(points, cotangent)
    sphere = pliant.read_mesh(ROOT / "data/morphs/vase.obj")
    with pytest.raises(pliant.InputError, match='pass face="off"'):
        pliant.Transfer(sphere, sphere, face="on").gradient(sphere.positions, sphere.positions)


def test_a_frames_gradient_does_not_depend_on_its_batch():
    """One frame is crumpled, so that neighbours' rotations are half a turn apart and their weights fade."""
    random = np.random.default_rng(5)
    points, triangles = ring(random)
    mesh = pliant.Mesh(points, triangles)
    plan = pliant.Transfer(mesh, mesh.with_positions(points * [1.2, 1, 0.9]), rigidity=0.2, **USUAL)
    poses = np.array([bent(points, 0.5), points + random.normal(0, 0.2, points.shape)])
    cotangent = random.normal(size=poses.shape)
    together = plan.gradient(poses, cotangent, backend="cpu")
    assert np.array_equal(plan.gradient(poses[0], cotangent[0], backend="cpu"), together[0])
    expected = plan.gradient(poses[1], cotangent[1], backend="reference")
    assert np.linalg.norm(together[1] - expected) < 0.01 * np.linalg.norm(expected)
