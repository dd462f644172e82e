"""Formulas: arithmetic over named values, in the syntax that Python and Brian2 share."""

import ast
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "clip": np.clip,
    "cos": np.cos,
    "exp": np.exp,
    "int": lambda x: np.trunc(x * 1.0),
    "log": np.log,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "where": np.where,
}


def parse(formula: str) -> ast.expr:
    return ast.parse(formula.strip(), mode="eval").body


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

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("where"), [ast.Constant(condition), if_so, if_not]):
                return if_so if condition else if_not
            case ast.Call(ast.Name("abs"), [ast.Constant(0) as zero]):
                return zero
        return node


def substitute(formula: str, values: Mapping[str, str]) -> str:
    """Put formulas in place of names, and drop the terms and choices that this makes idle."""
    return ast.unparse(_Substitute(values).visit(parse(formula)))


def renamed(text: str, names: Mapping[str, str]) -> str:
    """A formula, or lines of statements, with other names in place of some."""
    return re.sub(r"\b[A-Za-z_]\w*\b(?!\()", lambda found: names.get(found[0], found[0]), text)


def is_linear(formula: str, name: str) -> bool:
    """Whether it is a + b · name, where a and b do not read that name."""

    def degree(node: ast.expr) -> float:
        match node:
            case _ if name not in _names(node):
                return 0
            case ast.Name():
                return 1
            case ast.UnaryOp(_, operand) | ast.BinOp(operand, ast.Pow(), ast.Constant(1)):
                return degree(operand)
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return max(degree(left), degree(right))
            case ast.BinOp(left, ast.Mult(), right):
                return degree(left) + degree(right)
            case ast.BinOp(left, ast.Div(), right) if not degree(right):
                return degree(left)
        return np.inf

    return degree(parse(formula)) <= 1


def evaluate(formula: str, values: Mapping[str, Any]) -> Any:
    """The value of one of the model's own formulas, with NumPy."""
    return eval(formula, {"__builtins__": {}, **FUNCTIONS}, dict(values))
