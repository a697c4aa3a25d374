"""Predictions that are a few fixed vectors times coefficients, as a + b * x and mu(z) are.

Under Gaussian noise such a prediction costs the same for any number of observations.
"""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Array, Floats, namespace
from tinsley.model.components import Series
from tinsley.model.expressions import CONSTANTS, Expression, names_read
from tinsley.model.keys import At, Values


@dataclass(frozen=True, eq=False)
class Term:
    """coefficients(values) @ vectors, of shapes (n, k) and (k, observations)."""

    vectors: Floats
    coefficients: Callable[[Values], Array]


class _Inseparable(Exception):
    """A part mixes columns and parameters in some other way."""


def separate(expression: Expression, series: Mapping[At, Series], count: int) -> list[Term] | None:
    """The terms of an expression for `count` observations; None if it has no such form."""
    try:
        with np.errstate(all="ignore"):
            terms = _Separation(expression, series, count).terms(expression.tree)
    except _Inseparable:
        return None
    return terms if all(np.isfinite(term.vectors).all() for term in terms) else None


def _one(values: Values) -> Floats:
    return np.ones((1, 1))


class _Separation:
    def __init__(self, expression: Expression, series: Mapping[At, Series], count: int) -> None:
        self._expression, self._series, self._count = expression, series, count

    def _by_row(self, node: ast.expr) -> bool:
        return not self._expression.used_columns.isdisjoint(names_read(node))

    def _by_point(self, node: ast.expr) -> bool:
        names = names_read(node) - self._expression.used_columns - CONSTANTS.keys()
        return bool(names) or any(part in self._expression.requests for part in ast.walk(node))

    def _vector(self, node: ast.expr) -> Floats:
        return np.broadcast_to(self._expression.evaluate(node, {}, np), (1, self._count))

    def _coefficient(self, node: ast.expr, values: Values) -> Array:
        xp = namespace(*values.values())
        return self._expression.evaluate(node, values, xp)

    def terms(self, node: ast.expr) -> list[Term]:
        if not self._by_point(node):
            return [Term(self._vector(node), _one)]
        if not self._by_row(node):
            return [Term(np.ones((1, self._count)), lambda v: self._coefficient(node, v))]
        match node:
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self._product(ast.Constant(-1), operand)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.terms(operand)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self.terms(left) + self.terms(right)
            case ast.BinOp(left=left, op=ast.Sub(), right=right):
                return self.terms(left) + self._product(ast.Constant(-1), right)
            case ast.BinOp(left=left, op=ast.Mult(), right=right):
                return self._product(left, right)
            case ast.BinOp(left=left, op=ast.Div(), right=right) if not (
                self._by_row(right) and self._by_point(right)
            ):
                return self._product(ast.BinOp(ast.Constant(1), ast.Div(), right), left)
            case (
                ast.IfExp(test=test, body=body, orelse=other)
                | ast.Call(func=ast.Name(id="where"), args=[test, body, other])
            ) if not self._by_point(test):
                truth = self._vector(test)
                return [
                    Term(np.where(share == 0, 0.0, share * term.vectors), term.coefficients)
                    for share, branch in ((truth, body), (1 - truth, other))
                    for term in self.terms(branch)
                ]
            case ast.Call() if self._expression.requests.get(node) in self._series:
                series = self._series[self._expression.requests[node]]
                return [
                    Term(series.basis.T, lambda values: values[series.nodes]),
                    Term(series.shift[None], _one),
                ]
        raise _Inseparable

    def _product(self, left: ast.expr, right: ast.expr) -> list[Term]:
        # Two sums are not multiplied out, since (x - x0) * (x - x0) would lose its digits.
        single, others = sorted((self.terms(left), self.terms(right)), key=len)
        if len(single) > 1:
            raise _Inseparable
        return [_times(single[0], term) for term in others]


def _times(factor: Term, term: Term) -> Term:
    return Term(
        factor.vectors * term.vectors,
        lambda values: factor.coefficients(values) * term.coefficients(values),
    )
