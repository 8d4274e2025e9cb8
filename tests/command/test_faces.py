"""The ICT head: 56 pieces, quads, and vertices that coincide at rest and part in expressions."""

import numpy as np
import pytest
from support import ROOT, diagonal, edges_of, furthest, lengths, read_obj, rms, run, solve, write_obj

EXPRESSIONS = ("jawOpen", "mouthSmile_L", "eyeBlink_L")
FACE, SKIN = 9409, 11248
TEETH, EYEBALLS = slice(17039, 21451), slice(21451, 24591)


@pytest.fixture(scope="module")
def ict(data):
    return {path.stem: path for path in (data / "faces/ict").glob("*.obj")}


@pytest.fixture(scope="module")
def points(ict):
    return {name: read_obj(path)[0] for name, path in ict.items()}


@pytest.fixture(scope="module")
def landmarks(data):
    return np.loadtxt(data / "faces/ict/landmarks68.txt", int)


def onto(ict, target, *options, backend="cpu"):
    poses = [ict[name] for name in EXPRESSIONS]
    return solve(
        "transfer",
        "--source",
        ict["generic_neutral_mesh"],
        "--target",
        ict[target],
        "--poses",
        *poses,
        *options,
        backend=backend,
    )


@pytest.mark.parametrize("backend", ["reference", "cpu", "cuda"])
def test_onto_itself_gives_every_piece_back(ict, points, backend):
    expected = [points[name] for name in EXPRESSIONS]
    assert furthest(onto(ict, "generic_neutral_mesh", backend=backend), expected) < 1e-5 * diagonal(
        expected[0]
    )


@pytest.mark.parametrize("identity", ["identity000", "identity001"])
def test_onto_another_identity_matches_the_linear_model(ict, points, landmarks, identity):
    motion = np.array([points[name] for name in EXPRESSIONS]) - points["generic_neutral_mesh"]
    result = onto(ict, identity)
    assert (rms(result - points[identity] - motion) / rms(motion)).max() < 0.05

    # The lids of the left eye, from above to below. The model's own blink brings their landmarks this close.
    upper, lower = landmarks[[43, 44]], landmarks[[47, 46]]
    gap, modelled, wide = (
        (p[upper, 1] - p[lower, 1]).mean()
        for p in (result[2], points[identity] + motion[2], points[identity])
    )
    assert gap < modelled + 0.05 * wide


def test_conjugate_gradients_match_cholesky(ict, points):
    cg, cholesky = (onto(ict, "identity000", "--rigidity", 0.5, "--solver", s) for s in ("cg", "cholesky"))
    assert furthest(cg, cholesky) < 1e-4 * diagonal(points["identity000"])


def decimated_front(rest, faces, pose):
    """The front of the face, clustered on a grid. Returns the vertices that it keeps, and its triangles."""
    front = np.flatnonzero((np.arange(len(rest)) < FACE) & (rest[:, 2] > 6.5) & (rest[:, 1] > -8.5))
    # The pose is part of the key, which keeps the closed lips in different clusters.
    keys = np.floor(np.c_[rest[front], pose[front, 1]] / 0.7)
    _, first, cluster = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    index = np.full(len(rest), -1)
    index[front] = cluster.ravel()
    triangles = index[[(f[0], f[k], f[k + 1]) for f in faces for k in range(1, len(f) - 1)]]
    return front[first], [t for t in triangles.tolist() if min(t) >= 0 and len(set(t)) == 3]


def test_a_coarse_capture_of_the_front_drives_the_whole_head(ict, points):
    rest, faces = read_obj(ict["generic_neutral_mesh"])
    truth = points["jawOpen"]
    kept, triangles = decimated_front(rest, faces, truth)
    assert len(kept) < FACE / 5
    write_obj("capture.obj", rest[kept], triangles)
    np.save("pose.npy", truth[kept])
    np.savetxt("markers.txt", np.c_[np.arange(len(kept)), kept][::10], "%d")
    neck = np.flatnonzero(rest[:SKIN, 1] < -14)
    np.savetxt("neck.txt", neck, "%d")
    transfer = (
        "transfer",
        "--source",
        "capture.obj",
        "--poses",
        "pose.npy",
        "--target",
        ict["generic_neutral_mesh"],
    )
    transfer += ("--markers", "markers.txt", "--handles", "neck.txt")
    loose, rigid = (solve(*transfer, *options)[0] for options in (("--rigidity", 0, "--iterations", 50), ()))

    pictures = ROOT / "build" / "pictures"
    pictures.mkdir(exist_ok=True)
    shown = {"rest": rest, "without rigidity": loose, "with rigidity": rigid, "ground truth": truth}
    for name, frame in shown.items():
        np.save(name, frame)
    view = ("--azimuth", 55, "--elevation", -5, "--size", 560, "--columns", 4)
    run(
        "preview",
        *(f"{n}.npy" for n in shown),
        "--mesh",
        ict["generic_neutral_mesh"],
        *view,
        "-o",
        pictures / "ict-capture.png",
    )

    assert furthest(rigid[neck], rest[neck]) < 1e-5
    # Only the neck is held, so the head may lean; the face itself has to make the capture's motion.
    apart, motion = (rigid - truth)[kept], (truth - rest)[kept]
    assert rms(apart - apart.mean(0)) < 0.25 * rms(motion)
    # A seam would show as a stretch or a fold, in the band of skin around the capture's border. The real
    # expression has both under the chin, so folds are taken from the temples down to the jaw.
    distance = np.minimum(rest[:, 2] - 6.5, rest[:, 1] + 8.5)
    band = np.array([f for f in faces if len(f) == 4 and max(f) < SKIN and np.abs(distance[f]).max() < 1.5])
    edges = edges_of(band)
    strain = [np.abs(lengths(frame, edges) / lengths(rest, edges) - 1).max() for frame in (rigid, truth)]
    assert strain[0] < strain[1]
    sides = band[rest[band, 1].min(1) > -7]
    folds = [largest_added_fold(rest, frame, sides) for frame in (rigid, truth, loose)]
    print("largest folds, in degrees, with rigidity, in truth and without:", folds)
    assert folds[0] < 2 * folds[1] < folds[2] / 3


def largest_added_fold(rest, pose, quads):
    """The most, in degrees, that the angle between two neighbouring quads changes."""
    sides = {}
    for q, quad in enumerate(quads.tolist()):
        for k in range(4):
            sides.setdefault(frozenset((quad[k - 1], quad[k])), []).append(q)
    a, b = np.array([pair for pair in sides.values() if len(pair) == 2]).T

    def angles(p):
        normals = np.cross(p[quads[:, 2]] - p[quads[:, 0]], p[quads[:, 3]] - p[quads[:, 1]])
        return np.degrees(
            np.arctan2(
                np.linalg.norm(np.cross(normals[a], normals[b]), axis=1), (normals[a] * normals[b]).sum(1)
            )
        )

    return np.abs(angles(pose) - angles(rest)).max()


@pytest.mark.parametrize("identity", ["identity000", "identity001"])
def test_the_whole_head_drives_another_identitys_bare_renumbered_skin(ict, points, landmarks, identity):
    order = np.random.default_rng(1).permutation(SKIN)
    number = np.argsort(order)
    faces = [number[face].tolist() for face in read_obj(ict[identity])[1] if max(face) < SKIN]
    write_obj("skin.obj", points[identity][order], faces)
    np.savetxt("markers.txt", np.c_[landmarks, number[landmarks]], "%d")
    result = onto(ict | {"skin": "skin.obj"}, "skin", "--markers", "markers.txt")[:, number]
    motion = (np.array([points[name] for name in EXPRESSIONS]) - points["generic_neutral_mesh"])[:, :SKIN]
    assert (rms(result - points[identity][:SKIN] - motion) / rms(motion)).max() < 0.06


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize(
    ("head", "backend"), [("generic_neutral_mesh", "cuda"), ("identity000", "cpu"), ("identity001", "cpu")]
)
def test_arkits_shapes_onto_a_head(data, ict, points, landmarks, head, backend, marked):
    arkit = data / "characters/arkit"
    shapes = ["eyeBlinkLeft", "jawOpen", "mouthPucker", "mouthSmileLeft", "browInnerUp"]
    job = ["--source", arkit / "Neutral.obj", "--target", ict[head]]
    job += ["--markers", arkit / "markers-arkit-ict.txt"] if marked else []
    job += ["--verify", 5, "--poses", *(arkit / f"{name}.obj" for name in shapes)]
    frames = solve("transfer", *job, backend=backend)
    rest = points[head].astype(np.float32)
    millimetres = 10 * np.linalg.norm(frames - rest, axis=2)

    lids = landmarks[[[43, 47], [44, 46]]]
    assert (lengths(frames[0], lids) < 0.2 * lengths(rest, lids)).all()
    assert (millimetres[0] > 0).mean() < 0.15
    assert millimetres[:, FACE:SKIN].max() < 0.5
    assert millimetres[:, EYEBALLS].max() == 0
    assert millimetres[2:4, TEETH].max() < 1.5
    lower = millimetres[1, TEETH] > 0
    assert lower.mean() == pytest.approx(0.5, abs=0.02)
    assert np.median(millimetres[1, TEETH][lower]) > 10
    assert rest[TEETH][lower, 1].mean() < rest[TEETH][~lower, 1].mean()
