"""The strict list of what a formula from a graph file may hold.

A graph file is data. Its formulas pass through here before Brian2, SymPy or the code generator
sees them, and come out rebuilt from numbers, operators and names of our own choosing.
"""

import ast
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from bionet.errors import suggest
from bionet.model import formula
from bionet.model.mechanism import RANKINGS, REDUCTIONS

MOST_CHARACTERS = 2000
MOST_DEPTH = 40
FUNCTIONS = {
    "abs": 1, "clip": 3, "cos": 1, "exp": 1, "int": 1, "log": 1, "sqrt": 1, "tanh": 1, "where": 3,
}  # fmt: skip
"""With how many arguments each takes."""

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow)
_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_ARGUMENTS = FUNCTIONS | dict.fromkeys(REDUCTIONS, 1) | dict.fromkeys(RANKINGS, 2)


class FormulaError(ValueError):
    key: tuple[str, ...] = ()
    """The key at fault, within a setting that the caller knows."""


@contextmanager
def blaming(*key: str) -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        error.key = error.key or key
        raise


def checked(text: str, names: Mapping[str, str], reductions: Collection[str] = ()) -> str:
    """The formula with each of its names replaced by ours, if it holds nothing but arithmetic."""
    if len(text) > MOST_CHARACTERS:
        raise FormulaError(f"a formula may have {MOST_CHARACTERS} characters, not {len(text):,}")
    try:
        tree = formula.parse(" ".join(text.split()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise FormulaError(f"{text!r:.80} is not a formula") from None
    return ast.unparse(_Checker(names, [*FUNCTIONS, *reductions]).number(tree, MOST_DEPTH))


def _is_truth(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare | ast.BoolOp) or isinstance(getattr(node, "op", 0), ast.Not)


@dataclass(frozen=True)
class _Checker:
    names: Mapping[str, str]
    functions: Collection[str]

    def number(self, node: ast.expr, room: int) -> ast.expr:
        if not room:
            raise FormulaError(f"a formula may nest {MOST_DEPTH} deep, and this goes further")
        match node:
            case ast.Constant(int(value) | float(value)) if (
                type(value) is not bool and abs(value) < 1e300
            ):
                return ast.Constant(float(value))
            case ast.Name(name):
                if name not in self.names:
                    raise FormulaError(f"{name!r} is not known here. {suggest(name, self.names)}")
                return formula.parse(self.names[name])
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return _folded(ast.UnaryOp(sign, self.number(operand, room - 1)))
            case ast.BinOp(left, sign, right) if isinstance(sign, _ARITHMETIC):
                left, right = self.number(left, room - 1), self.number(right, room - 1)
                if isinstance(sign, ast.Div) and _value(right) == 0:
                    raise FormulaError(f"{ast.unparse(node)} divides by zero")
                if isinstance(sign, ast.Pow) and (exponent := _value(right)) is not None:
                    if abs(exponent) > 64:
                        raise FormulaError(f"the power in {ast.unparse(node)} is over 64")
                    right = ast.Constant(int(exponent)) if exponent in range(1, 17) else right
                return _folded(ast.BinOp(left, sign, right))
            case ast.Call(ast.Name(name), arguments, []):
                return _folded(ast.Call(ast.Name(name), self._arguments(name, arguments, room), []))
            case ast.Compare() | ast.BoolOp():
                raise FormulaError(f"write int({ast.unparse(node)}) to use it as a number")
        advice = "Powers are written with **." if "^" in ast.unparse(node) else ""
        raise FormulaError(
            f"{ast.unparse(node)!r:.80} is not allowed. A formula holds numbers, names, + - * / ** "
            f"and the functions {', '.join(self.functions)}. {advice}".strip()
        )

    def _arguments(self, name: str, given: list[ast.expr], room: int) -> list[ast.expr]:
        if name not in self.functions:
            raise FormulaError(f"there is no function {name!r}. {suggest(name, self.functions)}")
        if len(given) != _ARGUMENTS[name]:
            advice = ". It is over many units; for the larger of two, write where(a > b, a, b)."
            raise FormulaError(
                f"{name} takes {_ARGUMENTS[name]}, not {len(given)}, arguments"
                + advice * (name == "max")
            )
        if name == "where" and not _is_truth(given[0]):
            raise FormulaError("where takes a comparison first, as in where(x > 0, x, 0)")
        tests = name in ("int", "where") and _is_truth(given[0])
        first = (self._truth if tests else self.number)(given[0], room - 1)
        others = [self.number(each, room - 1) for each in given[1:]]
        if name not in FUNCTIONS and _value(first) is not None:
            raise FormulaError(f"{name} must read a variable")
        if name in RANKINGS and ast.unparse(others[0]) != "k":
            raise FormulaError(f"write {name}(..., k), and give `k` or `fraction` as a key")
        return [first, *others]

    def _truth(self, node: ast.expr, room: int) -> ast.expr:
        match node:
            case ast.Compare(left, [sign], [right]) if room and isinstance(sign, _COMPARISONS):
                first, second = (self.number(side, room - 1) for side in (left, right))
                if _value(first) is None or _value(second) is None:
                    return ast.Compare(first, [sign], [second])
            case ast.BoolOp(joint, tests) if room:
                return ast.BoolOp(joint, [self._truth(test, room - 1) for test in tests])
            case ast.UnaryOp(ast.Not(), test) if room:
                return ast.UnaryOp(ast.Not(), self._truth(test, room - 1))
        raise FormulaError(
            f"{ast.unparse(node)!r:.80} must compare a variable with one other value"
        )


def _value(node: ast.expr) -> float | None:
    """The value of a part that reads no names."""
    import numpy as np

    if formula.names(text := ast.unparse(ast.fix_missing_locations(node))):
        return None
    try:
        with np.errstate(all="ignore"):
            value = float(formula.evaluate(text, {}))
    except (ArithmeticError, TypeError):
        value = math.nan
    if not math.isfinite(value):
        raise FormulaError(f"{text:.80} is not a finite number")
    return value


def _folded(node: ast.expr) -> ast.expr:
    """Constant parts are worked out here, where they cannot grow without bound."""
    value = _value(node)
    return node if value is None else formula.parse(repr(value))


def power_of_time(text: str, times: Collection[str]) -> float:
    """A checked formula's dimension, as a power of time. Only the names in `times` have any."""

    def power(node: ast.expr) -> float:
        match node:
            case ast.Name(name):
                return float(name in times)
            case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
                return power(left) + power(right) * (1 if isinstance(sign, ast.Mult) else -1)
            case ast.BinOp(left, ast.Pow(), right) if (exponent := _value(right)) is not None:
                return power(left) * exponent
            case ast.Call(ast.Name("where"), [test, first, second]):
                power(test)
                if _value(first) == 0 or _value(second) == 0:  # 0 has any dimension
                    return power(first) + power(second)
                return power(ast.BinOp(first, ast.Add(), second))
        parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        found = {power(part) for part in parts if isinstance(part, ast.expr)} or {0.0}
        name = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        is_power = isinstance(getattr(node, "op", None), ast.Pow)
        needs_none = is_power or name not in ("", "abs", "clip")
        if len(found) > 1 or (needs_none and found != {0}):
            raise FormulaError("it mixes times (`ms`, and parameters named tau...) with numbers")
        return 0.0 if isinstance(node, ast.Compare) else found.pop()

    return power(formula.parse(text))
