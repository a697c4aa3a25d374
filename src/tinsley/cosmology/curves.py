"""A user's function of the scale factor or of redshift, such as w(a) or H(z)."""

import numpy as np

from tinsley.arrays import Floats, Indices, Mask, namespace
from tinsley.errors import InputError, Unphysical
from tinsley.model.components import Traits
from tinsley.model.expressions import Expression
from tinsley.model.functions import FormulaLike, Function, PointError, as_formula
from tinsley.model.keys import Need, Values

VARIABLES = ("a", "z")
_CHECKS = np.array([0.0, 0.38, 0.76, 1.0])


class Curve:
    """An expression, or a function whose arguments are `a` or `z` and parameters' names."""

    def __init__(self, what: str, given: FormulaLike) -> None:
        formula = as_formula(given)
        assert isinstance(formula, Expression | Function)
        self._formula = formula
        self.text = f"{what} = {formula}"
        self.needs: tuple[Need, ...] = tuple(n for n in formula.needs if n not in VARIABLES)
        self.optional: dict[str, object] = {}
        if isinstance(formula, Function):
            if len(self.needs) == len(formula.needs):
                raise InputError(f"{formula} must take the scale factor a or the redshift z.")
            self.optional = formula.optional
            self.text += f" [code {formula.fingerprint[:8]}]" * bool(formula.fingerprint)
        self.traits = Traits(external=isinstance(formula, Function), cost=1e-5, width=1000)

    def on(self, values: Values) -> "Batch":
        """The curve of each of these points."""
        names = [*self.needs, *(name for name in self.optional if name in values)]
        return Batch(self._formula, {name: values[name] for name in names})


class Batch:
    """Called as `mesh.Integrand`. `unphysical` gathers the points that raised that signal."""

    def __init__(self, formula: Expression | Function, parameters: dict[Need, Floats]) -> None:
        if namespace(*parameters.values()) is not np:
            raise TypeError("a user's w(a) or H(z) is integrated adaptively; w_bins is not.")
        self._formula = formula
        self.count = max(map(len, parameters.values()), default=1)
        self._parameters = {
            name: np.broadcast_to(value, (self.count, *value.shape[1:]))
            for name, value in parameters.items()
        }
        self.unphysical: Mask = np.zeros(self.count, dtype=bool)

    def __call__(self, x: Floats, points: Indices) -> Floats:
        shape = (len(x), len(points))
        if not len(x):
            return np.empty(shape)
        arguments = {name: value[points] for name, value in self._parameters.items()}
        both = {"a": lambda: np.exp(-x), "z": lambda: np.expm1(x)}
        arguments |= {name: both[name]() for name in VARIABLES if name in self._formula.needs}
        if isinstance(self._formula, Expression):
            return np.broadcast_to(self._formula(dict(arguments.items())), shape).astype(float)
        named = {str(name): value for name, value in arguments.items()}
        whole = self._checked(named, shape)
        if whole is not None:
            return whole
        table = {name: np.broadcast_to(value, shape) for name, value in named.items()}
        return np.column_stack([self._one_point(table, *entry) for entry in enumerate(points)])

    def _call(self, arguments: dict[str, Floats]) -> Floats:
        assert isinstance(self._formula, Function)
        result = self._formula.function(**{name: v.copy() for name, v in arguments.items()})
        if result is None or np.iscomplexobj(result):
            raise TypeError(f"it must return real numbers, but returned {result!r:.80}")
        return np.asarray(result, dtype=float)

    def _single(self, arguments: dict[str, Floats]) -> float:
        """The value at one scale factor, which a function may want as an array."""
        try:
            return float(self._call(arguments).item())
        except (TypeError, IndexError):
            arrays = {n: np.array([v]) if n in VARIABLES else v for n, v in arguments.items()}
            return float(self._call(arrays).item())

    def _checked(self, arguments: dict[str, Floats], shape: tuple[int, ...]) -> Floats | None:
        """One call on arrays, if the function takes them and treats each entry by itself."""
        try:
            result = np.array(np.broadcast_to(self._call(arguments), shape))
            for index in zip(*((_CHECKS * (n - 1)).astype(int) for n in shape), strict=True):
                entry = {n: np.broadcast_to(v, shape)[index] for n, v in arguments.items()}
                alone, together = self._single(entry), result[index]
                if abs(alone - together) > 1e-7 * abs(alone) + 1e-12 or (
                    np.isnan(alone) != np.isnan(together)
                ):
                    return None
        except Exception:  # whatever it was, smaller calls meet it again and can name the point
            return None
        return result

    def _one_point(self, table: dict[str, Floats], column: int, point: int) -> Floats:
        own = {n: v[:, column] if n in VARIABLES else v[0, column] for n, v in table.items()}
        length = len(next(iter(table.values())))
        if (result := self._checked(own, (length,))) is not None:
            return result
        varying = [name for name in VARIABLES if name in own]
        try:
            return np.array(
                [self._single(own | {n: own[n][row] for n in varying}) for row in range(length)]
            )
        except Unphysical:
            self.unphysical[point] = True
            return np.full(length, np.nan)
        except (Exception, SystemExit) as error:
            raise PointError(int(point)) from error
