"""The solvers behind rigidity, for a matrix of your own. docs/research.md explains them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pliant import _arrays, _core, _options
from pliant._arrays import Array, Doubles
from pliant._errors import InputError
from pliant._execution import Execution, Workspaces, settled, warn


def _rows(matrix: Any) -> tuple[NDArray[np.uint32], NDArray[np.uint32], Doubles]:
    """The offsets, the columns and the values."""
    if hasattr(matrix, "tocsr"):
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"the matrix has shape {matrix.shape}; it must be square")
        rows = matrix.tocsr()
        matrix = rows.data, rows.indices, rows.indptr
    if not isinstance(matrix, tuple) or len(matrix) != 3:
        raise InputError(
            "the matrix must be one of SciPy's sparse ones, or a tuple of CSR's (data, indices, indptr)"
        )
    values, columns, offsets = matrix
    return (
        _arrays.indices(offsets, "indptr"),
        _arrays.indices(columns, "indices"),
        _arrays.doubles(values, "data"),
    )


@dataclass(frozen=True)
class LinearGradients:
    """Of the sum of a solution times a cotangent."""

    b: Any
    #: By each of the matrix's values, in CSR order, for changes that keep it symmetric. For a batch it
    #: is matrices × entries, and lies where the cotangent does.
    values: Any


class LinearSystem:
    """What `Cholesky` and `MultigridCg` share. Threads may solve with one at once."""

    _solver: ClassVar[_core.Solver]

    def __init__(self, matrix: Any) -> None:
        """`matrix` is symmetric and positive definite: SciPy's, or CSR's (data, indices, indptr)."""
        offsets, columns, values = _rows(matrix)
        self._pattern = offsets.copy(), columns.copy()
        self.shape = (len(offsets) - 1,) * 2
        self._adopt(_core.LinearSystem(offsets, columns, values, self._solver))

    def _adopt(self, core: _core.LinearSystem) -> None:
        self._core = core
        self._workspaces = Workspaces(lambda execution: _core.LinearWorkspace(core, execution))
        #: What was assumed. Each is a warning too.
        self.notes = core.notes
        warn(self.notes)

    def refactor(self, matrix: Any) -> Self:
        """Takes other values for the same places, as a matrix or in CSR order, and keeps the ordering."""
        if hasattr(matrix, "tocsr") or isinstance(matrix, tuple):
            *pattern, matrix = _rows(matrix)
            if not all(map(np.array_equal, pattern, self._pattern)):
                raise InputError(
                    f"the matrix has its entries in other places; make a new {type(self).__name__}"
                )
        self._adopt(self._core.refactored(_arrays.doubles(matrix, "the values")))
        return self

    @_options.computes
    def solve(
        self, b: Array, *, refine: bool = False, out: Any = None, **execution: Unpack[Execution]
    ) -> Any:
        """The x with A·x = b, as the same kind of array. `b` is n, or n × k.

        It has about five good digits, or with `refine` all that the matrix allows in float64.
        Fewer are a warning.
        """
        options = settled(execution, _arrays.device_of(b, out))
        given = _arrays.Input(b, "b", points=False)
        if len(given.shape) not in (1, 2) or given.shape[0] != self.shape[0]:
            raise InputError(
                f"b has shape {given.shape}; it must be ({self.shape[0]},) or ({self.shape[0]}, k)"
            )
        x = _arrays.Output(out, given.shape, given)
        workload = self._core.workload(int(np.prod(given.shape[1:])))
        warn(
            self._workspaces.run(
                options, workload, lambda workspace: workspace.solve(given.view, x.view, refine)
            )
        )
        return x.filled()

    apply = solve

    @_options.computes
    def gradient(
        self, b: Array, cotangent: Array, *, refine: bool = False, **execution: Unpack[Execution]
    ) -> Any:
        """The gradient of `sum(solve(b) * cotangent)` with respect to b."""
        shapes = [_arrays.Input(array, "b", points=False).shape for array in (b, cotangent)]
        if shapes[0] != shapes[1]:
            raise InputError(f"cotangent has shape {shapes[1]}; it must be {shapes[0]}")
        return self.solve(cotangent, refine=refine, **execution)

    @_options.computes
    def gradients(
        self,
        b: Array,
        cotangent: Array,
        *,
        solution: ArrayLike | None = None,
        refine: bool = False,
        **execution: Unpack[Execution],
    ) -> LinearGradients:
        """As `gradient`, and with respect to the matrix too. `solution` spares solving for b again."""
        adjoint = self.gradient(b, cotangent, refine=refine, **execution)
        x = self.solve(b, refine=refine, **execution) if solution is None else solution
        left, right = (_arrays.Input(array, "solution", points=False).view for array in (adjoint, x))
        values = np.empty(len(self._pattern[1]))
        self._workspaces.run(
            settled(execution, _arrays.device_of(adjoint, x)),
            self._core.workload(1),
            lambda workspace: workspace.value_gradient(left, right, values),
        )
        return LinearGradients(adjoint, values)


class LinearBatch:
    """Matrices of one pattern, from `Cholesky.batch`. They are factored in doubles when they are solved."""

    def __init__(self, system: LinearSystem, values: Array) -> None:
        given = _arrays.Input(values, "values", points=False)
        if len(given.shape) != 2 or given.shape[1] != system._core.entries:
            raise InputError(f"values has shape {given.shape}; it must be (matrices, {system._core.entries})")
        #: Matrices × rows × rows.
        self.shape = (given.shape[0], *system.shape)
        self._entries, self._device = given.shape[1], _arrays.device_of(values)
        self._core = _core.LinearBatch(system._core, given.view, self._device or 0)
        self._workspaces = Workspaces(partial(_core.LinearBatchWorkspace, self._core))

    def _input(self, array: Any, name: str) -> _arrays.Input:
        given = _arrays.Input(array, name, points=False)
        if len(given.shape) > 3 or given.shape[:2] != self.shape[:2]:
            rows = f"{self.shape[0]}, {self.shape[1]}"
            raise InputError(f"{name} has shape {given.shape}; it must be ({rows}) or ({rows}, k)")
        return given

    def _run(
        self,
        execution: Execution,
        arrays: Sequence[Any],
        columns: int,
        work: Callable[[_core.LinearBatchWorkspace], None],
    ) -> None:
        options = settled(settled(execution, self._device), _arrays.device_of(*arrays))
        self._workspaces.run(options, self._core.workload(columns), work)

    @_options.computes
    def solve(self, b: Array, *, refine: bool = True, out: Any = None, **execution: Unpack[Execution]) -> Any:
        """Each matrix's x, as the same kind of array. `b` is matrices × n, or matrices × n × k.

        It has the accuracy of doubles, whatever `refine` says. A bad matrix is an error that names it.
        """
        given = self._input(b, "b")
        x = _arrays.Output(out, given.shape, given)
        self._run(
            execution,
            (b, out),
            int(np.prod(given.shape[2:])),
            lambda workspace: workspace.solve(given.view, x.view, len(given.shape) == 2),
        )
        return x.filled()

    apply = solve

    @_options.computes
    def gradient(
        self, b: Array, cotangent: Array, *, refine: bool = True, **execution: Unpack[Execution]
    ) -> Any:
        """The gradient of `sum(solve(b) * cotangent)` with respect to b."""
        _arrays.cotangent(cotangent, self._input(b, "b").shape)
        return self.solve(cotangent, refine=refine, **execution)

    @_options.computes
    def gradients(
        self,
        b: Array,
        cotangent: Array,
        *,
        solution: Array | None = None,
        refine: bool = True,
        **execution: Unpack[Execution],
    ) -> LinearGradients:
        """As `gradient`, and with respect to the values too. `solution` spares solving for b again."""
        adjoint = self.gradient(b, cotangent, refine=refine, **execution)
        x = self.solve(b, **execution) if solution is None else solution
        left, right = self._input(adjoint, "cotangent"), self._input(x, "solution")
        values = _arrays.Output(None, (self.shape[0], self._entries), left)
        self._run(
            execution,
            (adjoint, x),
            int(np.prod(left.shape[2:])),
            lambda workspace: workspace.value_gradient(
                left.view, right.view, values.view, len(left.shape) == 2
            ),
        )
        return LinearGradients(adjoint, values.filled())


class Cholesky(LinearSystem):
    """Factors a sparse matrix once, and solves for any number of right-hand sides."""

    _solver = _core.Solver.cholesky

    def batch(self, values: Array) -> LinearBatch:
        """Matrices with this one's pattern. `values` is matrices × entries, in CSR order, and is copied."""
        return LinearBatch(self, values)


class MultigridCg(LinearSystem):
    """Conjugate gradients with multigrid, for a matrix like a Laplacian that is too large to factor."""

    _solver = _core.Solver.cg
