"""Points on each mesh give what the pairs of their vertices give."""

from pathlib import Path

import numpy as np
from support import read_obj, run, solve


def test_points_do_what_pairs_of_vertices_do(animals):
    dog, sauropod = animals / "dog.obj", animals / "sauropod.obj"
    pairs = np.loadtxt(animals / "markers.txt", int, skiprows=1)
    np.savetxt("dog.csv", read_obj(dog)[0][pairs[:, 0], ::-1], delimiter=",", header="z,y,x")
    points = (f'<point x="{x}" y="{y}" z="{z}"/>' for x, y, z in read_obj(sauropod)[0][pairs[:, 1]])
    Path("sauropod.pp").write_text(f"<PickedPoints>{''.join(points)}</PickedPoints>")
    by_points = ["--source-markers", "dog.csv", "--target-markers", "sauropod.pp"]
    by_pairs = ["--markers", animals / "markers.txt"]
    meshes = ["--source", dog, "--target", sauropod]

    run("correspond", *meshes, *by_points, "-o", "points.map")
    run("correspond", *meshes, *by_pairs, "-o", "pairs.map")
    assert Path("points.map").read_bytes() == Path("pairs.map").read_bytes()
    np.save("pose.npy", np.load(animals / "gallop.npy")[5])
    transfer = ["transfer", *meshes, "--poses", "pose.npy", "--iterations", 1]
    assert np.array_equal(solve(*transfer, *by_points), solve(*transfer, "--map", "pairs.map"))
    morph = ["morph", dog, sauropod, "--method", "surface", "--frames", 2]
    assert np.array_equal(solve(*morph, *by_points), solve(*morph, *by_pairs))
    assert "requires --target-markers" in run(*transfer, *by_points[:2], "-o", "a.npy", status=2).stderr


def test_a_paths_columns_are_found_by_name():
    Path("fish.csv").write_text("100,0\n60,26\n0,10\n-30,0\n0,-10\n60,-26\n")
    swims = []
    for text in (
        "1.5 0.25\n2.5 1.5\n",
        "y,x\n0.25,1.5\n1.5,2.5\n",
        ",x,y\n0,1.5,0.25\n1,2.5,1.5\n",
        "x,y,time\nm,m,s\n1.5,0.25,7\n2.5,1.5,9\n",
    ):
        Path("path.csv").write_text(text)
        swims.append(solve("creature", "fish.csv", "--path", "path.csv", "--frames", 8, "--fps", 2))
    assert all(np.array_equal(swim, swims[0]) for swim in swims)


def test_a_row_that_is_no_point_is_refused(animals):
    Path("fish.csv").write_text("x,y\n,0\n60,26\n0,10\n-30,0\n0,-10\n60,-26\n")
    assert "fish.csv:2: the x is missing" in run("creature", "fish.csv", "-o", "a.npy", status=2).stderr
    Path("p.csv").write_text("name,x,y,z\na,1,0,0\nb,0,1,0\nc,0,0,1\nTotal,1,1,1\n")
    meshes = ("--source", animals / "dog.obj", "--target", animals / "sauropod.obj")
    done = run(
        "markers", *meshes, "--source-markers", "p.csv", "--target-markers", "p.csv", "-o", "m.txt", status=2
    )
    assert "p.csv:5: this seems to be a spreadsheet's total" in done.stderr
