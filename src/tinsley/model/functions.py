"""Users' Python functions, called on batches whether or not they were written for them."""

import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tinsley.arrays import Array, Floats, Mask, namespace
from tinsley.errors import InputError, Unphysical
from tinsley.model.components import Traits
from tinsley.model.expressions import Expression
from tinsley.model.keys import Need, Values


class PointError(Exception):
    """The exception in `__cause__` was raised at this row of the batch; None if at no one row."""

    def __init__(self, row: int | None) -> None:
        super().__init__(row)
        self.row = row


class Function:
    """A function whose argument names say what it needs.

    It gets floats, or with `batched` arrays of shape (n,). `inputs` maps arguments to needs of
    another name, such as At("D_M", z). With `vector` it gets those quantities as one array instead.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        batched: bool = False,
        inputs: Mapping[str, Need] | None = None,
        vector: Sequence[str] | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"expected a function, but got {function!r}.")
        self.function = function
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.traits = Traits(batched=batched, external=True)
        self._vector = vector is not None
        self._arguments: dict[str, Need] = {name: name for name in vector or ()}
        self.optional: dict[str, object] = {}
        if vector is None:
            self._read_signature(dict(inputs or {}))
        self.needs = tuple(self._arguments.values())

    def _read_signature(self, inputs: dict[str, Need]) -> None:
        for name, argument in inspect.signature(self.function).parameters.items():
            if argument.kind not in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY):
                raise InputError(
                    f"{self.name} must name each quantity that it needs as an ordinary argument; "
                    f"'{argument}' is not one."
                )
            if name in inputs or argument.default is argument.empty:
                self._arguments[name] = inputs.pop(name, name)
            else:
                self.optional[name] = argument.default
        if inputs:
            raise InputError(f"{self.name} has no argument '{next(iter(inputs))}'.")

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self._arguments)})"

    @property
    def fingerprint(self) -> str:
        """A hash of the function's source; empty if Python has none."""
        try:
            return hashlib.sha256(inspect.getsource(self.function).encode()).hexdigest()
        except (OSError, TypeError):
            return ""

    def evaluate(self, values: Values, shape: tuple[int, ...] = ()) -> tuple[Array, Mask]:
        """Its results, of shape (n, *shape), and the points that it called unphysical."""
        wanted = self._arguments | {name: name for name in self.optional if name in values}
        arrays = {name: values[need] for name, need in wanted.items()}
        xp = namespace(*arrays.values())
        count = max((len(array) for array in arrays.values()), default=1)
        # Copies, so that a function which changes its arguments harms nothing.
        arrays = {
            name: xp.asarray(xp.broadcast_to(array, (count, *array.shape[1:])), copy=True)
            for name, array in arrays.items()
        }
        if self.traits.batched:
            return self._on_rows(arrays, range(count), shape)
        results, unphysical = np.zeros((count, *shape)), np.zeros(count, dtype=bool)
        rows = np.stack(list(arrays.values()), axis=1) if self._vector else None
        for row in range(count):
            try:
                if rows is None:
                    result = self.function(**{name: array[row] for name, array in arrays.items()})
                else:
                    result = self.function(rows[row])
                results[row] = result if isinstance(result, float) else _numbers(result, shape)
            except Unphysical:
                unphysical[row] = True
            except (Exception, SystemExit) as error:
                raise PointError(row) from error
        return results, unphysical

    def _on_rows(
        self, arrays: dict[str, Array], rows: range, shape: tuple[int, ...]
    ) -> tuple[Array, Mask]:
        """One batched call. If it raises, halving the batch finds the points at fault."""
        xp = namespace(*arrays.values())
        part = {name: array[rows.start : rows.stop] for name, array in arrays.items()}
        try:
            if self._vector:
                result = self.function(xp.stack(list(part.values()), axis=1))
            else:
                result = self.function(**{name: array.copy() for name, array in part.items()})
        except (Exception, SystemExit) as error:
            if xp is not np:
                raise
            if len(rows) == 1:
                if isinstance(error, Unphysical):
                    return np.zeros((1, *shape)), np.ones(1, dtype=bool)
                raise PointError(rows.start) from error
            failure = error
        else:
            if xp is np:
                result = _batch_of_numbers(result, (len(rows), *shape))
            return result, np.zeros(len(rows), dtype=bool)
        middle = len(rows) // 2
        first, second = (self._on_rows(arrays, r, shape) for r in (rows[:middle], rows[middle:]))
        if not isinstance(failure, Unphysical):
            raise PointError(None) from failure
        return np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[1]])


def _numbers(result: object, shape: tuple[int, ...]) -> Floats:
    array = np.asanyarray(result)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"it must return real numbers, but returned {result!r:.80}")
    if array.shape != shape and not (array.size == 1 and shape in ((), (1,))):
        expected = f"shape {shape}" if shape else "one number"
        raise ValueError(f"it must return {expected}, but returned shape {array.shape}")
    return np.ma.filled(array.astype(float), np.nan).reshape(shape)


def _batch_of_numbers(result: object, shape: tuple[int, ...]) -> Floats:
    try:
        return _numbers(result, shape)
    except (TypeError, ValueError) as error:
        error.args = (f"{error}. A batched function gives one result for each point",)
        raise PointError(None) from error


@dataclass(frozen=True)
class Native:
    """A formula that is written against the batch of values itself, as the built-in data's are."""

    text: str
    needs: tuple[Need, ...]
    compute: Callable[[Values], Array]

    def __str__(self) -> str:
        return self.text

    def __call__(self, values: Values) -> Array:
        return self.compute(values)


Formula: TypeAlias = Expression | Function | Native
FormulaLike: TypeAlias = str | Callable[..., Any] | Formula


def as_formula(given: FormulaLike, columns: Mapping[str, Floats] | None = None) -> Formula:
    """Text as an expression, and a plain function as one that is not batched."""
    if isinstance(given, Formula):
        return given
    return Expression(given, columns) if isinstance(given, str) else Function(given)
