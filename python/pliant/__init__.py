"""Pliant deforms and animates meshes in large batches. docs/python.md is the manual."""

from pliant._batch import run_batch
from pliant._core import version as __version__
from pliant._creatures import Creature, Drawing, Kit, Population, read_drawing, read_drawings
from pliant._errors import (
    BackendUnavailable,
    DeviceError,
    DeviceLost,
    Error,
    InputError,
    OutOfDeviceMemory,
    OutputError,
    SolveError,
)
from pliant._execution import Device, Execution, devices
from pliant._files import (
    AnimationReader,
    AnimationWriter,
    read_animation,
    read_mesh,
    write_animation,
    write_mesh,
    write_preview,
)
from pliant._lattice import Lattice, Scene, Tool, deform, read_scene, read_tool, write_tool
from pliant._mesh import Mesh
from pliant._morph import Matching, Morph, match_facets, match_points
from pliant._rigidity import (
    Arap,
    Correspondence,
    Solution,
    Transfer,
    correspond,
    read_handles,
    read_map,
    read_markers,
    read_weights,
    write_map,
)
from pliant._states import AgentStatus, Crowd, Layer, State, StateGraph, Transition, read_graph

__all__ = [
    "AgentStatus",
    "AnimationReader",
    "AnimationWriter",
    "Arap",
    "BackendUnavailable",
    "Correspondence",
    "Creature",
    "Crowd",
    "Device",
    "DeviceError",
    "DeviceLost",
    "Drawing",
    "Error",
    "Execution",
    "InputError",
    "Kit",
    "Lattice",
    "Layer",
    "Matching",
    "Mesh",
    "Morph",
    "OutOfDeviceMemory",
    "OutputError",
    "Population",
    "Scene",
    "Solution",
    "SolveError",
    "State",
    "StateGraph",
    "Tool",
    "Transfer",
    "Transition",
    "__version__",
    "correspond",
    "deform",
    "devices",
    "match_facets",
    "match_points",
    "read_animation",
    "read_drawing",
    "read_drawings",
    "read_graph",
    "read_handles",
    "read_map",
    "read_markers",
    "read_mesh",
    "read_scene",
    "read_tool",
    "read_weights",
    "run_batch",
    "write_animation",
    "write_map",
    "write_mesh",
    "write_preview",
    "write_tool",
]
