"""The plain numbers of materials, between UsdPreviewSurface and glTF, whose form a mesh keeps them in."""

import json
from typing import Any

import numpy as np
from pxr import Gf, Sdf, UsdGeom, UsdShade, Vt

from pliant import _core
from pliant._errors import Note
from pliant._usd_stage import EARLIEST, Namer, Names, array, name_of

_SHADER = "UsdPreviewSurface"
#: Its inputs that glTF has too, with their defaults.
_INPUTS: dict[str, Any] = {
    "diffuseColor": (0.18, 0.18, 0.18),
    "emissiveColor": (0, 0, 0),
    "metallic": 0,
    "roughness": 0.5,
    "opacity": 1,
    "opacityThreshold": 0,
}


def _has_texture(description: Any) -> bool:
    return isinstance(description, dict) and any(
        key.endswith("Texture") or _has_texture(value) for key, value in description.items()
    )


def _inputs_of(material: dict[str, Any]) -> dict[str, Any]:
    base = material.get("pbrMetallicRoughness", {})
    red, green, blue, alpha = base.get("baseColorFactor", (1, 1, 1, 1))
    mode = material.get("alphaMode", "OPAQUE")
    inputs = {"diffuseColor": Gf.Vec3f(red, green, blue)}
    # These factors only scale their textures. Alone, they would make all of a surface metal, or glow.
    if "metallicRoughnessTexture" not in base:
        inputs |= {"metallic": float(base.get("metallicFactor", 1))}
        inputs |= {"roughness": float(base.get("roughnessFactor", 1))}
    if "emissiveFactor" in material and "emissiveTexture" not in material:
        inputs["emissiveColor"] = Gf.Vec3f(*material["emissiveFactor"])
    if mode != "OPAQUE":
        inputs["opacity"] = float(alpha)
    if mode == "MASK":
        inputs["opacityThreshold"] = float(material.get("alphaCutoff", 0.5))
    return inputs


class MaterialWriter:
    """Defines each of a mesh's materials under `parent`, when it is first bound."""

    def __init__(self, mesh: _core.Mesh, namer: Namer, parent: Any) -> None:
        names, document = mesh.materials()
        listed = json.loads(document).get("materials", ()) if document else ()
        self._descriptions = dict(zip(names, listed, strict=False))
        self._namer, self._parent = namer, parent
        self._scope: Any = None
        self._defined: dict[str, Any] = {}

    def notes(self, path: str) -> list[Note]:
        is_textured = any(_has_texture(self._descriptions.get(name)) for name in self._defined)
        return [Note(f"{path}: textures are not written to USD; GLB keeps them")] if is_textured else []

    def bind(self, shape: Any, mesh: _core.Mesh) -> None:
        parts = [part.fields() for part in mesh.parts]
        ends = [*(first for first, *_ in parts[1:]), mesh.face_count]
        runs: dict[str, list[Any]] = {}
        for (first, _, _, name), end in zip(parts, ends, strict=False):
            runs.setdefault(name, []).append(np.arange(first, end, dtype=np.int32))
        for name, faces in runs.items():
            if not name:
                continue
            bound = shape
            if len(runs) > 1:
                bound = self._namer.define(UsdGeom.Subset, shape.GetPath(), name)
                bound.CreateElementTypeAttr(UsdGeom.Tokens.face)
                bound.CreateFamilyNameAttr(UsdShade.Tokens.materialBind)
                bound.CreateIndicesAttr(Vt.IntArray.FromNumpy(np.concatenate(faces)))
                UsdGeom.Subset.SetFamilyType(
                    shape, UsdShade.Tokens.materialBind, UsdGeom.Tokens.nonOverlapping
                )
            UsdShade.MaterialBindingAPI.Apply(bound.GetPrim()).Bind(self._material(name))

    def _material(self, name: str) -> Any:
        if name in self._defined:
            return self._defined[name]
        self._scope = self._scope or self._namer.define(UsdGeom.Scope, self._parent, "Materials")
        material = self._defined[name] = self._namer.define(UsdShade.Material, self._scope.GetPath(), name)
        if name not in self._descriptions:
            return material
        try:
            inputs = _inputs_of(self._descriptions[name])
        except (AttributeError, TypeError, ValueError):
            raise ValueError(f"the material {name!r} does not have glTF's form") from None
        shader = self._namer.define(UsdShade.Shader, material.GetPath(), "surface")
        shader.CreateIdAttr(_SHADER)
        for key, value in inputs.items():
            kind = Sdf.ValueTypeNames.Float if isinstance(value, float) else Sdf.ValueTypeNames.Color3f
            shader.CreateInput(key, kind).Set(value)
        material.CreateSurfaceOutput().ConnectToSource(
            shader.CreateOutput("surface", Sdf.ValueTypeNames.Token)
        )
        return material


class MaterialReader:
    """Gathers the materials of the meshes that it is shown."""

    def __init__(self) -> None:
        self._taken = Names()
        self._names: dict[Any, str] = {}
        self._descriptions: list[dict[str, Any]] = []
        self._is_textured = False

    def runs(self, shape: Any, face_count: int) -> list[tuple[int, str]]:
        """The first face and the material's name of each run of faces."""
        subsets = UsdShade.MaterialBindingAPI(shape.GetPrim()).GetMaterialBindSubsets()
        names = [self._name(bound.GetPrim()) for bound in (shape, *subsets)]
        labels = np.zeros(face_count, np.int64)
        for label, subset in enumerate(subsets, 1):
            faces = array(subset.GetIndicesAttr().Get(EARLIEST), dtype=np.int64)
            labels[faces[(faces >= 0) & (faces < face_count)]] = label
        return [(int(first), names[labels[first]]) for first in np.flatnonzero(np.diff(labels, prepend=-1))]

    def fill(self, appearance: _core.Appearance, path: str) -> None:
        if self._descriptions:
            appearance.material_names = list(self._names.values())
            appearance.gltf = json.dumps({"materials": self._descriptions})
        if self._is_textured:
            appearance.left_out = [Note(f"{path}: the textures of USD's materials are not read")]

    def _name(self, prim: Any) -> str:
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
        if not material:
            return ""
        if (path := material.GetPath()) not in self._names:
            self._names[path] = self._taken.take(name_of(material.GetPrim()))
            self._descriptions.append({"name": self._names[path], **self._describe(material)})
        return self._names[path]

    def _describe(self, material: Any) -> dict[str, Any]:
        shader = material.ComputeSurfaceSource()[0]
        if not shader or shader.GetIdAttr().Get() != _SHADER:
            return {"pbrMetallicRoughness": {"metallicFactor": 0}}
        values = dict(_INPUTS)
        for given in shader.GetInputs():
            key, sources = given.GetBaseName(), given.GetValueProducingAttributes()
            if sources and UsdShade.Output.IsOutput(sources[0]):
                self._is_textured = True
                values |= {key: (1, 1, 1)} if key == "diffuseColor" else {}
            elif sources and key in values:
                value = np.array(sources[0].Get(EARLIEST))
                if value.dtype.kind == "f" and value.shape == np.shape(values[key]):
                    values[key] = np.nan_to_num(value).clip(0, 1).tolist()
        base = {
            "baseColorFactor": [*values["diffuseColor"], values["opacity"]],
            "metallicFactor": values["metallic"],
            "roughnessFactor": values["roughness"],
        }
        description = {"pbrMetallicRoughness": base, "emissiveFactor": values["emissiveColor"]}
        if values["opacityThreshold"] > 0:
            return description | {"alphaMode": "MASK", "alphaCutoff": values["opacityThreshold"]}
        return description | ({"alphaMode": "BLEND"} if values["opacity"] < 1 else {})
