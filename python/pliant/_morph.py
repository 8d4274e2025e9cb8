"""In-betweens from one mesh to another. docs/morphs.md explains the methods."""

from typing import Any, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core, _options
from pliant._execution import Execution, Verify, Workspaces, to_core
from pliant._lattice import amounts_of
from pliant._mesh import Mesh, unwrap, wrap
from pliant._timed import frames_at


class Matching(NamedTuple):
    #: For each element of the smaller set (the second, if they are equal), its own element of the other.
    main: NDArray[np.int64]
    #: The sum that the matching keeps small. It is near the least possible, not the least.
    distance: float


@_options.computes
def match_points(
    a: ArrayLike, b: ArrayLike, *, power: int = 1, normalize: bool = False, **execution: Unpack[Execution]
) -> Matching:
    found = _core.match_points(
        _arrays.points(a, "a"), _arrays.points(b, "b"), power, normalize, to_core(execution)
    )
    return Matching(found.main.astype(np.int64), found.distance)


@_options.computes
def match_facets(a: Mesh, b: Mesh, *, power: int = 1, **execution: Unpack[Execution]) -> Matching:
    """Matches the facets' normalised centroids."""
    found = _core.match_facets(unwrap(a, "a"), unwrap(b, "b"), power, to_core(execution))
    return Matching(found.main.astype(np.int64), found.distance)


class Morph:
    """It comes from `Morph.facets` or `Morph.surface`, and can be shared between threads."""

    def __init__(self, core: _core.Morph) -> None:
        self._core = core
        self._workspaces = Workspaces(lambda execution: _core.MorphWorkspace(core, execution))
        #: The faces that all frames share.
        self.mesh = wrap(core.mesh)
        self.notes = core.notes

    @classmethod
    @_options.computes
    def facets(
        cls,
        a: Mesh,
        b: Mesh,
        main: ArrayLike | None = None,
        *,
        match_size: bool = False,
        ease: bool = False,
        stagger: float = 0,
        blend_colors: bool = False,
        **execution: Unpack[Execution],
    ) -> Self:
        """Each facet travels on its own. `main` is a matching's; by default one is found."""
        chosen = match_facets(a, b, **execution).main if main is None else main
        given = unwrap(a, "a"), unwrap(b, "b"), _arrays.indices(chosen, "main")
        return cls(_core.Morph.facets(*given, match_size, ease, stagger, blend_colors))

    @classmethod
    def surface(
        cls,
        a: Mesh,
        b: Mesh,
        markers: ArrayLike = (),
        *,
        match_size: bool = False,
        ease: bool = False,
        blend_colors: bool = False,
    ) -> Self:
        """One skin with a's faces. Markers that are missing are found."""
        given = unwrap(a, "a"), unwrap(b, "b"), _arrays.indices(markers, "markers", 2)
        return cls(_core.Morph.surface(*given, match_size, ease, blend_colors))

    def colors(self, amount: float) -> NDArray[np.float32]:
        """Vertices × 4, at an amount from 0 to 1. They change only with `blend_colors`."""
        return np.array(self._core.colors(amount), np.float32).reshape(-1, 4)

    @_options.computes
    def apply(
        self, amounts: ArrayLike, *, out: Any = None, verify: Verify = 0, **execution: Unpack[Execution]
    ) -> Any:
        """A frame for each amount, from 0 for a to 1 for b.

        They are float64, or go into `out`, which may be on a GPU. For `verify`, see `Verification`.
        """
        return frames_at(amounts, "amounts", self._core, self._workspaces, out, verify, execution)

    at = apply

    @_options.computes
    def frames(
        self, count: int, *, out: Any = None, verify: Verify = 0, **execution: Unpack[Execution]
    ) -> Any:
        """From a to b, both included."""
        return self.apply(amounts_of(count), out=out, verify=verify, **execution)
