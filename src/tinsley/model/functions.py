"""Users' Python functions, called on batches whether or not they were written for them."""

import copy
import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from tinsley.arrays import Array, Floats, Indices, Mask, namespace, stack_rows
from tinsley.errors import InputError, Unphysical
from tinsley.model.components import SLOW, Traits
from tinsley.model.expressions import Expression
from tinsley.model.keys import Need, Values, Vector


class PointError(Exception):
    """The exception in `__cause__` was raised at this row of the batch; None if at no one row."""

    def __init__(self, row: int | None) -> None:
        super().__init__(row)
        self.row = row


Arguments: TypeAlias = Mapping[str, Array]
"""A function's arguments, each with a row for every point."""
Results: TypeAlias = tuple[Array, Mask]
"""What it returned at each point, and the points that it called unphysical."""
Delegate: TypeAlias = Callable[[Arguments, tuple[int, ...]], Results]


class Function:
    """A function whose argument names say what it needs.

    It gets floats, or with `batched` arrays of shape (n,). `inputs` maps arguments to needs of
    another name, such as At("D_M", z). With `vector` it gets those quantities as one array instead.
    `cost` is about how many seconds a point takes; it tells slow parameters from fast ones.
    """

    coordinates: Sequence[str] | None = None
    """The arguments that settle all the others, if not every one is needed for that."""
    condense: Callable[[Floats], Floats] | None = None
    """What is wanted of its results, if that is much less than all."""
    _delegate: Delegate | None = None

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        batched: bool = False,
        inputs: Mapping[str, Need] | None = None,
        vector: Sequence[str] | None = None,
        cost: float | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"expected a function, but got {function!r}.")
        if cost is not None and not 0 < cost < float("inf"):
            raise InputError(f"cost must be a positive number of seconds, not {cost}.")
        self.function = function
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self._batched = batched
        # A slow function's points go one by one, so that they can be spread over workers.
        self.traits = Traits(
            batched and (cost or 0) < SLOW, True, cost or (1e-6 if batched else 1e-5)
        )
        self.cost = cost
        self._vector = None if vector is None else Vector(tuple(vector))
        self._arguments: dict[str, Need] = {name: name for name in vector or ()}
        self.optional: dict[str, object] = {}
        self._columns: dict[str, Floats] = {}
        self.used_columns: frozenset[str] = frozenset()
        if vector is None:
            self._read_signature(dict(inputs or {}))
        self.needs = tuple(self._arguments.values())

    def _read_signature(self, inputs: dict[str, Need]) -> None:
        for name, argument in inspect.signature(self.function).parameters.items():
            if argument.kind is argument.VAR_KEYWORD and inputs:
                self._arguments, inputs = self._arguments | inputs, {}
                continue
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
        return f"{self.name}({', '.join([*self._columns, *self._arguments])})"

    def with_columns(self, columns: Mapping[str, Floats]) -> "Function":
        """A copy whose arguments of these names get the columns themselves, whole."""
        new = copy.copy(self)
        own = () if self._vector else (*self._arguments, *self.optional)
        new._columns = {name: columns[name] for name in own if name in columns}
        new._arguments = {n: need for n, need in self._arguments.items() if n not in new._columns}
        new.optional = {n: value for n, value in self.optional.items() if n not in new._columns}
        new.needs, new.used_columns = tuple(new._arguments.values()), frozenset(new._columns)
        return new

    def through(self, delegate: Delegate) -> "Function":
        """A copy whose condensed results come from `delegate`."""
        new = copy.copy(self)
        new._delegate = delegate
        return new

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the function's source; empty if Python has none."""
        return source_hash(self.function)

    def evaluate(self, values: Values, shape: tuple[int, ...] = ()) -> Results:
        """Its results, of shape (n, *shape) before any condensing."""
        arrays = self.arguments(values)
        if (xp := namespace(*arrays.values())) is not np:
            if self._batched:
                return self.run(arrays, shape)
            # JAX traces one point, and makes the batch itself.
            return xp.reshape(self._call(arrays, 0), (1, *shape)), np.zeros(1, dtype=bool)
        if self._delegate:
            return self._delegate(arrays, shape)
        results, unphysical = CALLER.get()(self, arrays, shape)
        return self.condense(results) if self.condense else results, unphysical

    def bare(self) -> "Function":
        """A copy with only what `run` needs, to send to a worker."""
        new = copy.copy(self)
        new.condense = new._delegate = None
        return new

    def run_rows(self, shape: tuple[int, ...], arrays: Arguments, rows: Indices) -> Results:
        """`run`, for arguments that are these rows of a batch."""
        try:
            return self.run(arrays, shape)
        except PointError as failure:
            failure.row = None if failure.row is None else int(rows[failure.row])
            raise

    def run(self, arrays: Arguments, shape: tuple[int, ...]) -> Results:
        """Call it, here and now."""
        count = count_of(arrays)
        if self.traits.batched:
            return self._on_rows(arrays, range(count), shape)
        if self._batched:
            parts = [self._on_rows(arrays, range(row, row + 1), shape) for row in range(count)]
            return np.concatenate([p[0] for p in parts]), np.concatenate([p[1] for p in parts])
        # Copies, so that a function which changes its arguments harms nothing.
        arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
        results, unphysical = np.zeros((count, *shape)), np.zeros(count, dtype=bool)
        for row in range(count):
            try:
                result = self._call(arrays, row)
                plain = isinstance(result, float) and not shape
                results[row] = result if plain else _numbers(result, shape)
            except Unphysical:
                unphysical[row] = True
            except (Exception, SystemExit) as error:
                raise PointError(row) from error
        return results, unphysical

    def arguments(self, values: Values) -> Arguments:
        if self._vector:
            whole = values.get(self._vector)
            return {"": stack_rows([values[n] for n in self.needs]).T if whole is None else whole}
        wanted = self._arguments | {name: name for name in self.optional if name in values}
        arrays = {name: values[need] for name, need in wanted.items()}
        xp, count = namespace(*arrays.values()), max(map(len, arrays.values()), default=1)
        return {name: xp.broadcast_to(a, (count, *a.shape[1:])) for name, a in arrays.items()}

    def _call(self, arrays: Arguments, rows: int | Indices) -> Any:
        if self._vector:
            return self.function(arrays[""][rows])
        columns = {name: column.copy() for name, column in self._columns.items()}
        return self.function(**columns, **{name: array[rows] for name, array in arrays.items()})

    def _on_rows(
        self, arrays: Arguments, rows: range, shape: tuple[int, ...]
    ) -> tuple[Array, Mask]:
        """One batched call, on copies. If it raises, halving the batch finds who is at fault."""
        xp, expected = namespace(*arrays.values()), (len(rows), *shape)
        try:
            result = self._call(arrays, np.arange(rows.start, rows.stop))
        except (Exception, SystemExit) as error:
            if xp is not np:
                raise
            if len(rows) == 1:
                if isinstance(error, Unphysical):
                    return np.zeros(expected), np.ones(1, dtype=bool)
                raise PointError(rows.start) from error
            failure = error
        else:
            result = (
                _batch_of_numbers(result, expected) if xp is np else xp.reshape(result, expected)
            )
            return result, np.zeros(len(rows), dtype=bool)
        middle = len(rows) // 2
        first, second = (self._on_rows(arrays, r, shape) for r in (rows[:middle], rows[middle:]))
        if not isinstance(failure, Unphysical):
            raise PointError(None) from failure
        return np.concatenate([first[0], second[0]]), np.concatenate([first[1], second[1]])


CALLER: ContextVar[Callable[[Function, Arguments, tuple[int, ...]], Results]] = ContextVar(
    "caller", default=Function.run
)
"""What runs users' functions: this process, unless workers or a journal have taken over."""


def source_hash(code: Any) -> str:
    """Of a function or a class; empty if Python has no source for it."""
    try:
        return hashlib.sha256(inspect.getsource(code).encode()).hexdigest()
    except (OSError, TypeError):
        return ""


def count_of(arrays: Arguments) -> int:
    """How many points these arguments hold."""
    return len(next(iter(arrays.values()), [0]))


def as_table(arrays: Arguments) -> Floats:
    """The arguments side by side, with one row a point."""
    columns = [np.reshape(array, (len(array), -1)) for array in arrays.values()]
    return np.hstack(columns, dtype=float) if columns else np.empty((1, 0))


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
    if isinstance(given, Expression | Native):
        return given
    if isinstance(given, str):
        return Expression(given, columns)
    function = given if isinstance(given, Function) else Function(given)
    return function.with_columns(columns) if columns else function
