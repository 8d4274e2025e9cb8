"""Sumner and Popović's cat and lion."""

import numpy as np
import pytest
from support import diagonal, edges_of, furthest, lengths, read_obj, rms, run, solve


@pytest.fixture(scope="module")
def cat(data):
    return [
        data / f"transfer/cat-poses/cat-{name}.obj"
        for name in ("reference", "01", "02", "03", "04", "05", "06")
    ]


@pytest.fixture(scope="module")
def lion(data):
    return [
        data / f"transfer/lion-poses/lion-{name}.obj"
        for name in ("reference", "01", "02", "03", "04", "05", "06")
    ]


@pytest.fixture(scope="module")
def transfer(data, cat, lion, tmp_path_factory):
    saved = tmp_path_factory.mktemp("map") / "cat-lion.map"
    meshes = ("--source", cat[0], "--target", lion[0])
    run("correspond", *meshes, "--markers", data / "transfer/markers-cat-lion.yml", "-o", saved)
    return ("transfer", *meshes, "--map", saved, "--poses")


def test_is_close_to_the_published_poses(data, cat, lion, transfer):
    # The published poses know no floor, and go through it.
    poses = (*cat[1:], "--no-ground", "--no-contact")
    result = solve(*transfer[:5], "--markers", data / "transfer/markers-cat-lion.yml", "--poses", *poses)
    rest, *published = (read_obj(path)[0] for path in lion)
    apart = result - published
    errors = rms(apart - apart.mean(1, keepdims=True)) / diagonal(rest)
    assert errors.mean() < 0.0125
    assert errors.max() < 0.02
    assert np.array_equal(solve(*transfer, *poses), result), "a saved map gives the same bits"


def test_the_rest_pose_leaves_the_lion_unmoved(cat, lion, transfer):
    rest = read_obj(lion[0])[0]
    assert furthest(solve(*transfer, cat[0], "--rigidity", 1), rest) < 1e-6 * diagonal(rest)


@pytest.mark.parametrize("backend", ["reference", "cpu", "cuda"])
def test_the_cat_onto_itself_gives_its_poses(cat, backend):
    rest, *poses = (read_obj(path)[0] for path in cat)
    result = solve("transfer", "--source", cat[0], "--target", cat[0], "--poses", *cat[1:], backend=backend)
    assert furthest(result, poses) < 1e-5 * diagonal(rest)


def test_rigidity_lowers_the_strain(cat, lion, transfer):
    rest, faces = read_obj(lion[0])
    edges = edges_of(faces)
    plain, rigid = (solve(*transfer, *cat[1:], *options) for options in ((), ("--rigidity", 1)))
    strain = [np.abs(lengths(frames, edges) / lengths(rest, edges) - 1).mean() for frames in (plain, rigid)]
    assert strain[1] < 0.8 * strain[0]


@pytest.mark.parametrize("rigidity", [0.3, 1])
def test_folded_triangles_do_not_keep_a_frame_from_converging(cat, transfer, rigidity):
    assert "did not converge" not in run(*transfer, *cat[1:], "--rigidity", rigidity, "-o", "a.npy").stderr


@pytest.mark.parametrize("options", [(), ("--rigidity", 1)])
@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_backends_match_the_reference(cat, lion, transfer, backend, options):
    expected = solve(*transfer, *cat[1:], *options, backend="reference")
    result = solve(*transfer, *cat[1:], *options, backend=backend)
    assert furthest(result, expected) < 1e-4 * diagonal(read_obj(lion[0])[0])
    assert np.array_equal(solve(*transfer, cat[4], *options, backend=backend)[0], result[3])
