"""A formula as LLVM instructions on vectors.

Three rewritings depend on the formula's text alone, so a value has the same bits in any loop and
any lane: a product that is added is added in one operation, a division by constants becomes a
product with their reciprocal, and the logistic function is worked out as one.
"""

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from llvmlite import ir

from bionet.engines.compiled.simd import maths
from bionet.model import formula
from bionet.program.operations import Statements, keys_in

ZERO = object()
"""A value that is known to be zero, so that the terms which it cancels need no instructions."""

_SIGNS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_FUNCTIONS = {"exp": maths.exp, "tanh": maths.tanh}
_OF_LLVM = {"abs": "fabs", "cos": "cos", "int": "trunc", "log": "log", "sqrt": "sqrt"}


@dataclass
class Evaluator:
    builder: Any
    vector: Any
    """The type of every value."""
    values: dict[str, Any]
    constants: Collection[str] = ()
    """The names to divide by through their reciprocal."""
    tables: Mapping[str, tuple[Any, int]] = field(default_factory=dict)
    """Each curve's address and number of samples."""

    def run(self, statements: Statements) -> None:
        for name, text in statements:
            self.values[name] = self._value(formula.parse(text))

    def number(self, value: Any) -> Any:
        if value is ZERO:
            return self.vector(None)
        if value.type.element == ir.IntType(1):
            return self.builder.select(value, self._constant(1), self.vector(None))
        return value

    def _constant(self, number: float) -> Any:
        return self.vector([float(number)] * self.vector.count)

    def _number(self, node: ast.expr) -> Any:
        return self.number(self._value(node))

    def _truth(self, node: ast.expr) -> Any:
        value = self._value(node)
        if value is not ZERO and value.type.element == ir.IntType(1):
            return value
        return maths.comparison("!=")(self.builder, self.number(value), self.vector(None))

    def _value(self, node: ast.expr) -> Any:
        builder, text = self.builder, ast.unparse(node)
        if not keys_in(text):
            number = float(formula.evaluate(text, {"ms": 0.001}))
            return self._constant(number) if number else ZERO
        match node:
            case ast.Name(name) | ast.Subscript(ast.Name(name)):
                return self.values[name]
            case ast.UnaryOp(ast.Not(), operand):
                return builder.not_(self._truth(operand))
            case ast.UnaryOp(ast.USub(), operand):
                return builder.fneg(self._number(operand))
            case ast.UnaryOp(_, operand):
                return self._value(operand)
            case ast.BoolOp(joint, operands):
                join = builder.and_ if isinstance(joint, ast.And) else builder.or_
                return reduce(join, map(self._truth, operands))
            case ast.Compare(left, [sign], [right]):
                compare = maths.comparison(_SIGNS[type(sign)])
                return compare(builder, self._number(left), self._number(right))
            case ast.BinOp(left, sign, right):
                return self._arithmetic(left, sign, right)
            case ast.Call(ast.Name(name), arguments):
                return self._call(name, arguments)
        raise ValueError(f"{text} is not a formula")

    def _arithmetic(self, left: ast.expr, sign: ast.operator, right: ast.expr) -> Any:
        builder = self.builder
        match left, sign, right:
            case ast.Constant(1), ast.Div(), _ if net := _logistic_argument(right):
                return maths.logistic(builder, self._number(net))
            case _, ast.Div(), _ if self._is_constant(right):
                return self._product(
                    self._value(left), builder.fdiv(self._constant(1), self._number(right))
                )
            case _, ast.Div(), _:
                return builder.fdiv(self._number(left), self._number(right))
            case _, ast.Mult(), _:
                return self._product(self._value(left), self._value(right))
            case _, ast.Pow(), ast.Constant(int(exponent)) if 0 < exponent <= 16:
                value = base = self._number(left)
                for digit in f"{exponent:b}"[1:]:
                    value = builder.fmul(value, value)
                    value = builder.fmul(value, base) if digit == "1" else value
                return value
            case _, ast.Pow(), _:
                return maths.call_llvm(builder, "pow", self._number(left), self._number(right))
            case _, _, ast.BinOp(x, ast.Mult(), y):
                factor = self._signed(sign, self._value(x))
                return self._multiply_add(factor, self._value(y), self._value(left))
            case ast.BinOp(x, ast.Mult(), y), _, _:
                term = self._signed(sign, self._value(right))
                return self._multiply_add(self._value(x), self._value(y), term)
        first, second = self._value(left), self._signed(sign, self._value(right))
        if first is ZERO or second is ZERO:
            return second if first is ZERO else first
        return builder.fadd(self.number(first), self.number(second))

    def _is_constant(self, node: ast.expr) -> bool:
        """It reads constants and nothing else. To divide by a plain number stays exact."""
        keys = keys_in(ast.unparse(node))
        return bool(keys) and all(key in self.constants for key in keys)

    def _signed(self, sign: ast.operator, value: Any) -> Any:
        is_kept = isinstance(sign, ast.Add) or value is ZERO
        return value if is_kept else self.builder.fneg(self.number(value))

    def _product(self, x: Any, y: Any) -> Any:
        return ZERO if x is ZERO or y is ZERO else self.builder.fmul(self.number(x), self.number(y))

    def _multiply_add(self, x: Any, y: Any, z: Any) -> Any:
        if x is ZERO or y is ZERO or z is ZERO:
            return self._product(x, y) if z is ZERO else z
        return maths.call_llvm(self.builder, "fmuladd", *map(self.number, (x, y, z)))

    def _call(self, name: str, arguments: list[ast.expr]) -> Any:
        builder = self.builder
        if name == "where":
            return builder.select(self._truth(arguments[0]), *map(self._number, arguments[1:]))
        if name == "interpolate":
            low, high = map(ast.literal_eval, arguments[1:3])
            table = self.tables[ast.unparse(arguments[0])]
            return maths.interpolate(builder, *table, low, high, self._number(arguments[3]))
        x, *others = map(self._number, arguments)
        if name == "clip":
            return maths.minimum(builder, maths.maximum(builder, x, others[0]), others[1])
        if name == "int" and isinstance(arguments[0], ast.Compare | ast.BoolOp):
            return x
        if name in _OF_LLVM:
            return maths.call_llvm(builder, _OF_LLVM[name], x)
        return _FUNCTIONS[name](builder, x)


def _logistic_argument(denominator: ast.expr) -> ast.expr | None:
    """The x of 1 + exp(-x)."""
    match denominator:
        case ast.BinOp(ast.Constant(1), ast.Add(), ast.Call(ast.Name("exp"), [exponent])):
            if isinstance(exponent, ast.UnaryOp) and isinstance(exponent.op, ast.USub):
                return exponent.operand
    return None
