"""The strict list of what a formula from a graph file may hold.

A graph file is data. Its formulas pass through here before Brian2, SymPy or the code generator
sees them, and come out rebuilt from numbers, operators and names of our own choosing.
"""

import ast
import math
from collections.abc import Collection, Mapping

from bionet.errors import suggest
from bionet.model import formula

MOST_CHARACTERS = 2000
MOST_DEPTH = 40
FUNCTIONS = {"abs": 1, "clip": 3, "exp": 1, "int": 1, "log": 1, "sqrt": 1, "tanh": 1}
"""With how many arguments each takes."""

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow)
_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)


class FormulaError(ValueError):
    """The caller knows which setting to blame."""


def checked(text: str, names: Mapping[str, str]) -> str:
    """The formula with each of its names replaced by ours, if it holds nothing but arithmetic."""
    if len(text) > MOST_CHARACTERS:
        raise FormulaError(f"a formula may have {MOST_CHARACTERS} characters, not {len(text):,}")
    try:
        tree = formula.parse(" ".join(text.split()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise FormulaError(f"{text!r:.80} is not a formula") from None
    return ast.unparse(_number(tree, names, MOST_DEPTH))


def _number(node: ast.expr, names: Mapping[str, str], room: int) -> ast.expr:
    if not room:
        raise FormulaError(f"a formula may nest {MOST_DEPTH} deep, and this goes further")
    match node:
        case ast.Constant(value) if type(value) in (int, float) and abs(value) < 1e300:  # type: ignore[arg-type]
            return ast.Constant(float(value))  # type: ignore[arg-type]
        case ast.Name(name):
            if name not in names:
                raise FormulaError(f"{name!r} is not known here. {suggest(name, names)}")
            return formula.parse(names[name])
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return _folded(ast.UnaryOp(sign, _number(operand, names, room - 1)))
        case ast.BinOp(left, sign, right) if isinstance(sign, _ARITHMETIC):
            left, right = _number(left, names, room - 1), _number(right, names, room - 1)
            if isinstance(sign, ast.Div) and _value(right) == 0:
                raise FormulaError(f"{ast.unparse(node)} divides by zero")
            if isinstance(sign, ast.Pow) and (exponent := _value(right)) is not None:
                if abs(exponent) > 64:
                    raise FormulaError(f"the power in {ast.unparse(node)} is over 64")
                right = ast.Constant(int(exponent)) if exponent in range(1, 17) else right
            return _folded(ast.BinOp(left, sign, right))
        case ast.Call(
            ast.Name("int"), [ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()) as test], []
        ):
            return _folded(ast.Call(ast.Name("int"), [_truth(test, names, room - 1)], []))
        case ast.Call(ast.Name(name), arguments, []):
            if name not in FUNCTIONS:
                raise FormulaError(f"there is no function {name!r}. {suggest(name, FUNCTIONS)}")
            if len(arguments) != FUNCTIONS[name]:
                raise FormulaError(
                    f"{name} takes {FUNCTIONS[name]}, not {len(arguments)}, arguments"
                )
            given = [_number(each, names, room - 1) for each in arguments]
            return _folded(ast.Call(ast.Name(name), given, []))
        case ast.Compare() | ast.BoolOp():
            raise FormulaError(f"write int({ast.unparse(node)}) to use it as a number")
    advice = "Powers are written with **." if "^" in ast.unparse(node) else ""
    raise FormulaError(
        f"{ast.unparse(node)!r:.80} is not allowed. A formula holds numbers, names, + - * / ** and "
        f"the functions {', '.join(FUNCTIONS)}. {advice}".strip()
    )


def _truth(node: ast.expr, names: Mapping[str, str], room: int) -> ast.expr:
    match node:
        case ast.Compare(left, [sign], [right]) if room and isinstance(sign, _COMPARISONS):
            first, second = (_number(side, names, room - 1) for side in (left, right))
            if _value(first) is None or _value(second) is None:
                return ast.Compare(first, [sign], [second])
        case ast.BoolOp(joint, tests) if room:
            return ast.BoolOp(joint, [_truth(test, names, room - 1) for test in tests])
        case ast.UnaryOp(ast.Not(), test) if room:
            return ast.UnaryOp(ast.Not(), _truth(test, names, room - 1))
    raise FormulaError(f"{ast.unparse(node)!r:.80} must compare a variable with one other value")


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
        parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        found = {power(part) for part in parts if isinstance(part, ast.expr)} or {0.0}
        name = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        needs_none = name in ("exp", "log", "tanh", "sqrt", "int") or isinstance(
            getattr(node, "op", None), ast.Pow
        )
        if len(found) > 1 or (needs_none and found != {0}):
            raise FormulaError("it mixes times (`ms`, and parameters named tau...) with numbers")
        return 0.0 if isinstance(node, ast.Compare) else found.pop()

    return power(formula.parse(text))
