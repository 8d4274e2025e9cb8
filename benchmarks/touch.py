"""How long the studio takes to answer a hand, and how fast a lake runs with avoidance, on every core."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from common import DATA, PLIANT, Row
from research import pliant
from studio_client import Client, studio

SHOWN = "pliant-studio/shown.npy"


def timed(case: str, target: float, step: Callable[[int], object], count: int) -> Row:
    """The first step makes the plans, and is left out."""
    seconds = []
    for i in range(count + 1):
        start = time.perf_counter()
        step(i)
        seconds.append(time.perf_counter() - start)
    return {
        "case": case,
        "median": float(np.median(seconds[1:])),
        "worst": max(seconds[1:]),
        "target": target,
    }


def run(client: Client, project: str, command: str, name: str, text: str) -> None:
    shown = f"{project}/shown.npy"
    words = [*command.split(), f"{project}/{name}", "-o", shown]
    files = [{"name": name, "text": text}]
    client.ask("run", project=project, cursor="", files=files, words=words, frames={"name": shown})


def gestures(client: Client, who: str, poses: str) -> Iterator[Row]:
    mesh = client.ask("mesh", name="target.obj")
    rest = mesh["positions"].reshape(-1, 3)
    meshes = [{"name": "target.obj", "digest": mesh["digest"]}]
    project = client.ask("open", title="timed", former="timed-0", meshes=meshes)["folder"]
    size = np.ptp(rest, axis=0)
    long = int(size.argmax())
    low = np.flatnonzero(rest[:, 1] < rest[:, 1].min() + 0.05 * size[1])
    pins = {
        *(
            low[pick(rest[low, long] + side * rest[low, 2 - long])]
            for pick in (np.argmin, np.argmax)
            for side in (1, -1)
        )
    }
    nose = int(rest[:, long].argmax())

    def drag_handle(i: int) -> None:
        places = {**{v: rest[v] for v in pins}, nose: rest[nose] + [0, 0.005 * i * size[long], 0]}
        run(
            client,
            project,
            "arap target.obj --handles",
            "handles.txt",
            "".join(f"{v} {x} {y} {z}\n" for v, (x, y, z) in places.items()),
        )

    def drag_lattice(i: int) -> None:
        box = {"min": rest.min(0).tolist(), "max": rest.max(0).tolist()}
        tool = {
            "version": 1,
            "size": [3, 3, 3],
            "basis": "bezier",
            "box": box,
            "moves": [[1, 2, 1, 0, 0.01 * i * size[1], 0]],
        }
        run(client, project, "lattice target.obj --tool", "tool.json", json.dumps(tool))

    def paint(i: int) -> None:
        weights = 5.0 * (np.linalg.norm(rest - rest[nose], axis=1) < (0.1 + 0.01 * i) * size[long])
        command = f"transfer --source source.obj --target target.obj --poses {poses} --rigidity"
        run(client, project, command, "rigidity.txt", "\n".join(map(str, weights)) + "\n")

    yield timed(f"A drag of {who} nose, with its feet pinned", 0.033, drag_handle, 40)
    yield timed(f"A drag of {who} lattice", 0.033, drag_lattice, 40)
    yield timed(f"A stroke of rigidity on {who} head, for all the poses", 0.3, paint, 15)


def rows(folder: Path) -> Iterator[Row]:
    for example in ("quadrupeds", "creatures"):
        subprocess.run([PLIANT, "example", example, "-qo", folder], check=True)
    meshes, who, poses = [folder / "dog.obj", folder / "sauropod.obj"], "the sauropod's", "gallop.npy"
    if DATA:
        meshes = [DATA / f"transfer/{name}-poses/{name}-reference.obj" for name in ("cat", "lion")]
        who, poses = "the lion's", "cat.npy"
        subprocess.run(
            [PLIANT, "convert", *sorted(meshes[0].parent.glob("cat-0*.obj")), "-qo", folder / poses],
            check=True,
        )
    for mesh, name in zip(meshes, ("source.obj", "target.obj"), strict=True):
        shutil.copy(mesh, folder / name)
    fish = pliant.read_drawing(folder / "fish.csv")
    line = json.dumps({"drawing": [fish.strokes[0].T.tolist()]}) + "\n"
    with studio(folder) as client:
        yield from gestures(client, who, poses)

        def draw(i: int) -> None:
            files = [{"name": "pliant-studio/lake.ndjson", "text": line * (i + 3)}]
            words = ["creature", files[0]["name"], "--count", str(i + 3), "--avoid", "-o", SHOWN]
            client.ask("lake", files=files, words=words, join=True)
            client.ask("swim", seconds=1 / 60)

        yield timed("A drawing, until it swims among up to 23", 0.5, draw, 20)

    for avoid in (False, True):
        yield lake(fish, avoid)


def lake(fish: pliant.Drawing, avoid: bool) -> Row:
    population = pliant.Population(backend="cpu")
    population.stock([fish], 2000, seed=1)
    population.set_avoidance(avoid)
    out = np.empty((1, population.vertex_count, 3), np.float32)
    case = f"A frame of 2,000 creatures, {'with' if avoid else 'without'} avoidance"
    return timed(case, 1 / 120, lambda _: population.apply([1 / 60], out=out), 240)
