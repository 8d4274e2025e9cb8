"""Draws the very frames that were scored, with `pliant preview`."""

import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gallery.character import Array
from gallery.geometry import length
from gallery.motion import Motion
from gallery.obj import write_obj

SOURCE, RESULT, TRUTH = (0.55, 0.66, 0.8), (0.88, 0.68, 0.52), (0.6, 0.78, 0.58)
EYE, HARD = (0.1, 0.35, 0.95), (0.97, 0.97, 0.93)
FLOOR = (0.72, 0.72, 0.72)


@dataclass
class Figure:
    frames: Array
    triangles: Array
    colors: Array
    #: For a skeleton, the node at which each vertex's bone ends.
    nodes: Array | None = None

    @staticmethod
    def of(motion: Motion, color: tuple[float, float, float]) -> "Figure":
        if len(motion.character.points):
            return Figure(
                motion.frames, motion.character.triangles, np.tile(color, (motion.frames.shape[1], 1))
            )
        # Each bone is a spike, from an octahedron about its joint to the next joint.
        tips = np.flatnonzero(motion.character.below(motion.joints["hips"]))[1:]
        roots = np.array(motion.character.parents)[tips]
        nodes = np.column_stack([*[roots] * 6, tips]).ravel()
        spread = np.vstack([np.eye(3), -np.eye(3), np.zeros(3)])
        widths = 0.12 * length(motion.nodes[0, tips] - motion.nodes[0, roots])
        spike = np.array([(a, b, 6) for a in range(6) for b in range(a) if a - b != 3])
        triangles = (7 * np.arange(len(tips))[:, None, None] + spike).reshape(-1, 3)
        frames = motion.nodes[:, nodes] + (widths[:, None, None] * spread).reshape(-1, 3)
        return Figure(frames, triangles, np.tile(color, (len(nodes), 1)), tips.repeat(7))

    def on_floor(self, level: float) -> "Figure":
        """With a plate under it in each frame, which it may sink through or hover over."""
        half = 0.45 * np.ptp(self.frames[0], axis=0).max()
        middles = self.frames.mean(1, keepdims=True) * [1, 0, 1] + [0, level, 0]
        plates = middles + half * np.array([[-1, 0, -1], [-1, 0, 1], [1, 0, 1], [1, 0, -1]])
        return Figure(
            np.concatenate([self.frames, plates], 1),
            np.concatenate([self.triangles, len(self.colors) + np.array([[0, 1, 2], [0, 2, 3]])]),
            np.concatenate([self.colors, [FLOOR] * 4]),
        )

    def only(self, vertices: Array) -> "Figure":
        return replace(self, triangles=self.triangles[vertices[self.triangles].all(1)])


@dataclass
class View:
    """Figures side by side, in some of their frames."""

    caption: str
    figures: list[Figure]
    frames: list[int]
    #: For each figure, the vertices to fill the tile with; or none, for the whole.
    aims: list[Array] | None = None
    azimuth: float = 30
    elevation: float = 10


def draw(view: View, path: Path, program: Path) -> None:
    with TemporaryDirectory() as folder:
        meshes = [f"{k}.obj" for k in range(len(view.figures))]
        caches = [f"{k}.npy" for k in range(len(view.figures))]
        for k, figure in enumerate(view.figures):
            aimed = (
                view.aims[k][figure.triangles].all(1) if view.aims else np.ones(len(figure.triangles), bool)
            )
            groups = {"aim": figure.triangles[aimed], "other": figure.triangles[~aimed]}
            write_obj(Path(folder, meshes[k]), figure.frames[0], groups, figure.colors)
            np.save(Path(folder, caches[k]), figure.frames[view.frames])
        words = [caches[0], "--mesh", meshes[0], "--beside", *caches[1:], "--beside-mesh", *meshes[1:]]
        words += ["--size=240", f"--columns={len(view.frames)}", "--numbers=off", f"--azimuth={view.azimuth}"]
        words += [f"--elevation={view.elevation}", "--turn-poses=none"]
        words += ["--aim=aim"] if view.aims else []
        subprocess.run([program, "preview", *words, "--quiet", "-o", path.resolve()], cwd=folder, check=True)
