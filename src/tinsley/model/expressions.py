"""Arithmetic written as text. It is parsed against a whitelist and never run as code."""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from tinsley.arrays import Array, Floats, Mask, namespace
from tinsley.errors import InputError, suggestion
from tinsley.model.keys import At, Need, Values, name_of

MAX_LENGTH = 10_000
MAX_DEPTH = 200

CONSTANTS = {"pi": math.pi, "inf": math.inf}
_KEYWORDS = {"and", "or", "not", "if", "else", *CONSTANTS}

_UNARY = {
    name: name
    for name in (
        *("abs", "sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "floor", "ceil", "sign"),
        *("sin", "cos", "tan", "asin", "acos", "atan"),
        *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    )
} | {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_BINARY = {
    "atan2": "atan2",
    "arctan2": "atan2",
    "hypot": "hypot",
    "min": "minimum",
    "max": "maximum",
}
FUNCTIONS = (*_UNARY, *_BINARY, "where")

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Mod: operator.mod,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class Expression:
    """A parsed formula over named quantities and, in a data set, over its columns.

    A condition's value is 1 or 0, and NaN if it compares a NaN, so that no NaN passes as false.
    """

    def __init__(self, text: str, columns: Mapping[str, Floats] | None = None) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"an expression is longer than the limit of {MAX_LENGTH} characters.")
        self.text = " ".join(text.split())
        self._columns = columns
        self.requests: dict[ast.AST, At] = {}
        self.tree = self._parse()
        self.used_columns = frozenset(names_read(self.tree) & (columns or {}).keys())
        self.needs: tuple[Need, ...] = tuple(dict.fromkeys(self._check(self.tree, 0)))
        self.is_condition = _is_condition(self.tree)

    def __str__(self) -> str:
        return self.text

    def __call__(self, values: Values) -> Array:
        """Shape (n,), or with columns (n, m); an axis on which nothing varies has length 1."""
        xp = namespace(*(values[need] for need in self.needs))
        with np.errstate(all="ignore"):
            result = xp.asarray(self.evaluate(self.tree, values, xp))
        rank = 1 if self._columns is None else 2
        return xp.reshape(result, (1,) * (rank - result.ndim) + result.shape)

    def _refuse(self, problem: str) -> NoReturn:
        shown = self.text if len(self.text) <= 80 else f"{self.text[:77]}..."
        raise InputError(f"in the expression '{shown}': {problem}")

    def _parse(self) -> ast.expr:
        if "#" in self.text:
            self._refuse("'#' is not allowed.")
        if re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", self.text):
            self._refuse("write numbers with a decimal point, and no comma.")
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text.replace("−", "-"), mode="eval").body
        except (SyntaxError, ValueError) as error:
            self._refuse(f"it cannot be read ({getattr(error, 'msg', error)}).")
        except (RecursionError, MemoryError):
            self._refuse(f"it is nested deeper than the limit of {MAX_DEPTH}.")

    def _check(self, node: ast.expr, depth: int) -> list[Need]:
        """Refuse whatever is not on the whitelist, and list the names that are read."""
        if depth > MAX_DEPTH:
            self._refuse(f"it is nested deeper than the limit of {MAX_DEPTH}.")
        conditions: list[ast.expr] = []
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                if isinstance(number, int) and number.bit_length() > 1000:
                    self._refuse("a number is too large.")
                return []
            case ast.Name(id=name):
                return [] if name in CONSTANTS or name in (self._columns or ()) else [name]
            case ast.BinOp(op=ast.BitXor()):
                self._refuse("write powers with **, not ^.")
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                parts = [left, right]
            case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=operand):
                parts = [operand]
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                parts = conditions = [operand]
            case ast.BoolOp(values=operands):
                parts = conditions = operands
            case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
                parts = [node.left, *node.comparators]
            case ast.IfExp(test=test, body=body, orelse=other):
                parts, conditions = [test, body, other], [test]
            case ast.Call(func=ast.Name(id=name), args=parts, keywords=[]):
                if name not in FUNCTIONS:
                    return [self._request(node, name, depth)]
                count = 1 if name in _UNARY else 2 if name in _BINARY else 3
                if len(parts) != count:
                    self._refuse(f"{name} takes {count} argument(s), not {len(parts)}.")
                conditions = parts[:1] if name == "where" else []
            case ast.Call(func=ast.Attribute(attr=name)) if name in FUNCTIONS:
                self._refuse(f"write {name}(...) with no module name before it.")
            case _:
                self._refuse(
                    "only numbers, names, + - * / ** %, comparisons, and/or/not "
                    "and mathematical functions are allowed."
                )
        if not all(map(_is_condition, conditions)):
            self._refuse("and, or, not, if and where take conditions, such as x > 0.")
        return [need for part in parts for need in self._check(part, depth + 1)]

    def _request(self, call: ast.Call, name: str, depth: int) -> At:
        """A call such as D_M(0.5), which asks a theory for a function at fixed points."""
        if len(call.args) != 1 or self._check(call.args[0], depth + 1):
            self._refuse(
                f"'{name}' is not a mathematical function, and a theory's function takes one "
                f"fixed argument.{suggestion(name, FUNCTIONS)}"
            )
        with np.errstate(all="ignore"):
            self.requests[call] = At(name, self.evaluate(call.args[0], {}, np))
        return self.requests[call]

    def evaluate(self, node: ast.expr, values: Values, xp: Any) -> Array:
        """The value of one part of the tree."""

        def value(part: ast.expr) -> Array:
            return self.evaluate(part, values, xp)

        match node:
            case ast.Constant(value=int() | float() as number):
                # NumPy's floats overflow to inf, where Python's integers would grow without end.
                return np.float64(number)
            case ast.Name(id=name) if self._columns and name in self._columns:
                return self._columns[name]
            case ast.Name(id=name) if name in CONSTANTS:
                return np.float64(CONSTANTS[name])
            case ast.Name(id=name):
                return values[name] if self._columns is None else values[name][:, None]
            case ast.BinOp(left=left, op=op, right=right):
                return _ARITHMETIC[type(op)](value(left), value(right))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return 1 - value(operand)
            case ast.UnaryOp(op=op, operand=operand):
                return -value(operand) if isinstance(op, ast.USub) else value(operand)
            case ast.BoolOp(op=ast.And(), values=operands):
                return _all([value(operand) for operand in operands], xp)
            case ast.BoolOp(values=operands):
                return 1 - _all([1 - value(operand) for operand in operands], xp)
            case ast.Compare(left=left, ops=ops, comparators=others):
                sides = [value(side) for side in (left, *others)]
                truths = [
                    xp.where(xp.isnan(a) | xp.isnan(b), math.nan, _COMPARISONS[type(op)](a, b))
                    for op, a, b in zip(ops, sides, sides[1:], strict=False)
                ]
                return _all(truths, xp)
            case (
                ast.IfExp(test=test, body=body, orelse=other)
                | ast.Call(func=ast.Name(id="where"), args=[test, body, other])
            ):
                truth = value(test)
                chosen = xp.where(truth == 1, value(body), value(other))
                return xp.where(xp.isnan(truth), math.nan, chosen)
            case ast.Call(func=ast.Name(id=name), args=arguments) if name in FUNCTIONS:
                return getattr(xp, _UNARY.get(name) or _BINARY[name])(*map(value, arguments))
        table = values[self.requests[node]]
        return table[:, 0] if self._columns is None else table


def names_read(tree: ast.expr) -> set[str]:
    """The names of values in a tree, without those of functions."""
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n not in called}


def names_in_text(text: str) -> set[str]:
    """The names in a text that may become an expression, before its columns are known."""
    return set(re.findall(r"(?<![\w.])([^\W\d]\w*)\b(?!\s*\()", text)) - _KEYWORDS


def column_formula(text: str, columns: Mapping[str, Floats], count: int) -> Floats:
    """An expression of columns alone, for each of `count` rows."""
    expression = Expression(text, columns)
    for need in expression.needs:
        name = name_of(need)
        raise InputError(f"in '{text:.80}', '{name}' is not a column.{suggestion(name, columns)}")
    return np.broadcast_to(expression({})[0], count).astype(float)


def rows_where(condition: str, columns: Mapping[str, Floats], count: int) -> Mask:
    """The rows that meet a condition on the columns, whose names may be in any letter case."""
    folded = {name.casefold(): column for name, column in columns.items()}
    names = names_in_text(condition)
    columns = {n: folded[n.casefold()] for n in names if n.casefold() in folded} | dict(columns)
    if not Expression(condition, columns).is_condition:
        raise InputError(f"where takes a condition, such as 'z > 0.1', not '{condition:.80}'.")
    truth = column_formula(condition, columns, count)
    if np.isnan(truth).any():
        raise InputError(f"'{condition:.80}' is not defined in row {np.isnan(truth).argmax() + 1}.")
    if not truth.any():
        raise InputError(f"no row has {condition:.80}.")
    return truth == 1


def _is_condition(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare | ast.BoolOp) or (
        isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    )


def _all(truths: list[Array], xp: Any) -> Array:
    """Logical and, in which false wins over NaN: 'x > 0 and log(x) < 1' is defined for any x."""
    return reduce(lambda a, b: xp.where((a == 0) | (b == 0), 0.0, a * b), truths)
