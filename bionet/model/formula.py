"""Formulas: arithmetic over named values, in the syntax that Python and Brian2 share."""

import ast
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "clip": np.clip,
    "exp": np.exp,
    "int": lambda x: np.trunc(x * 1.0),
    "log": np.log,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "where": np.where,
}


def parse(formula: str) -> ast.expr:
    return ast.parse(formula.strip(), mode="eval").body


def statements(text: str) -> list[tuple[str, str]]:
    """Lines of `name = formula`, as pairs."""
    pairs = (line.partition("#")[0].partition("=") for line in text.splitlines())
    return [(name.strip(), formula.strip()) for name, _, formula in pairs if formula]


def _names(tree: ast.AST) -> tuple[str, ...]:
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    found = (n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and id(n) not in called)
    return tuple(sorted(set(found)))


@lru_cache(maxsize=4096)
def names(formula: str) -> tuple[str, ...]:
    """The values that a formula reads, in alphabetical order."""
    return _names(parse(formula))


class _Substitute(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return parse(self.values[node.id]) if node.id in self.values else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        match node.left, node.op, node.right:
            case (ast.Constant(0), ast.Mult() | ast.Div(), _) | (_, ast.Mult(), ast.Constant(0)):
                return ast.Constant(0)
            case (
                (kept, ast.Add() | ast.Sub(), ast.Constant(0))
                | (ast.Constant(0), ast.Add(), kept)
                | (ast.Constant(1), ast.Mult(), kept)
                | (kept, ast.Mult() | ast.Div(), ast.Constant(1))
            ):
                return kept
        return node


def substitute(formula: str, values: Mapping[str, str]) -> str:
    """Put formulas in place of names, and drop the terms that this makes zero."""
    return ast.unparse(_Substitute(values).visit(parse(formula)))


def extract(
    formula: str, varying: Collection[str], fixed: Collection[str], parts: list[str]
) -> str:
    """Move the largest parts that read `varying` names, and only `fixed` ones besides, to `parts`.

    The formula that is returned calls them `part_0`, `part_1`, ...
    """

    class Extract(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            read = set(_names(node)) if isinstance(node, ast.expr) else set()
            is_number = not isinstance(node, ast.Compare | ast.BoolOp)
            if is_number and read & set(varying) and read <= {*varying, *fixed}:
                if (part := ast.unparse(node)) not in parts:
                    parts.append(part)
                return ast.Name(f"part_{parts.index(part)}")
            return self.generic_visit(node)

    return ast.unparse(Extract().visit(parse(formula)))


def evaluate(formula: str, values: Mapping[str, Any]) -> Any:
    """The value of one of the model's own formulas, with NumPy."""
    return eval(formula, {"__builtins__": {}, **FUNCTIONS}, dict(values))
