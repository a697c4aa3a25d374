"""Cobaya's lambdas as our expressions. They are parsed, and never run."""

import ast
from collections.abc import Callable

from tinsley.errors import InputError
from tinsley.model.expressions import MAX_LENGTH, Expression

_MODULES = ("np", "numpy", "math")
_SPELLINGS = {
    **{"minimum": "min", "maximum": "max", "fabs": "abs", "absolute": "abs"},
    **{f"arc{name}": f"a{name}" for name in ("sinh", "cosh", "tanh")},
}
_FORMULAS: dict[str, tuple[dict[str, str | None], str]] = {
    "stats.norm.logpdf": (
        {"x": None, "loc": "0", "scale": "1"},
        "-0.5 * ((({x}) - ({loc})) / ({scale}))**2 - log(sqrt(2 * pi) * ({scale}))",
    ),
    "np.power": ({"x": None, "y": None}, "({x})**({y})"),
}


class _Translator(ast.NodeTransformer):
    def __init__(self, names: dict[str, str]) -> None:
        self._names = names

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id not in (*self._names, "abs", "min", "max"):
            raise InputError(f"it uses '{node.id}', which is not one of its arguments")
        return _parsed(self._names.get(node.id, node.id))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if ast.unparse(node.value) not in _MODULES:
            raise InputError("it is code, and not arithmetic")
        return ast.Name(_SPELLINGS.get(node.attr, node.attr))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) not in _FORMULAS:
            return self.generic_visit(node)
        defaults, formula = _FORMULAS[ast.unparse(node.func)]
        given = dict(zip(defaults, node.args, strict=False)) | {
            k.arg: k.value for k in node.keywords
        }
        texts = defaults | {
            str(name): ast.unparse(self.visit(part)) for name, part in given.items()
        }
        if None in texts.values() or len(texts) > len(defaults) or len(node.args) > len(defaults):
            raise InputError(f"its call of {ast.unparse(node.func)} has other arguments")
        return _parsed(formula.format(**texts))


def _parsed(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise InputError("it is too long")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError("it is not a lambda") from None


def translated(text: object, rename: Callable[[str], str]) -> ast.expr:
    """The body of a lambda, with each argument as `rename` spells it."""
    tree = _parsed(text) if isinstance(text, str) else None
    if not isinstance(tree, ast.Lambda):
        raise InputError("it is not a lambda")
    names = [argument.arg for argument in tree.args.args]
    if (
        "_self" in names
        or tree.args.defaults
        or tree.args.kwarg
        or tree.args.vararg
        or tree.args.kwonlyargs
    ):
        raise InputError("it is code, and not arithmetic on parameters")
    try:
        return _Translator({name: rename(name) for name in names}).visit(tree.body)
    except RecursionError:
        raise InputError("it is nested too deeply") from None


def as_text(tree: ast.expr) -> str:
    """If our expressions allow it."""
    expression = Expression(ast.unparse(tree))
    for need in expression.requests.values():
        raise InputError(f"it calls {need.name}, which expressions lack")
    return expression.text


def as_cut(tree: ast.expr) -> str | None:
    """The condition, if this log density is one of the usual ways to write a hard cut."""
    if isinstance(tree, ast.IfExp):
        sides = ast.unparse(tree.body), ast.unparse(tree.orelse)
        if sides[0] in ("0", "0.0") and sides[1] == "-inf":
            return as_text(tree.test)
        if sides[1] in ("0", "0.0") and sides[0] == "-inf":
            return f"not ({as_text(tree.test)})"
    if isinstance(tree, ast.Call) and ast.unparse(tree.func) == "log" and len(tree.args) == 1:
        return as_text(tree.args[0]) if isinstance(tree.args[0], ast.Compare) else None
    return None
