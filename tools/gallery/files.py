"""Reads a character from any format that the table has."""

from pathlib import Path

from gallery.bvh import read_bvh
from gallery.character import Character
from gallery.fbx import read_fbx
from gallery.gltf import read_gltf
from gallery.obj import read_obj


def read_character(path: Path, clip: str | None = None) -> Character:
    if path.suffix in (".glb", ".gltf"):
        return read_gltf(path, clip)
    return {".bvh": read_bvh, ".fbx": read_fbx, ".obj": read_obj}[path.suffix](path)
