"""Turn the model's formulas into the pieces that the templates put in their loops."""

import ast
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from bionet.engines.abreast import is_large
from bionet.engines.populations import Statements
from bionet.model import formula
from bionet.model.plasticity import RULES
from bionet.model.units import Curve
from bionet.plan import Bias, Learning, Plan, Projection


class _ToVectors(ast.NodeTransformer):
    """Respell what Python's operators cannot say of vectors."""

    def __init__(self, curves: Mapping[str, Curve]) -> None:
        self.curves = curves

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(0.001) if node.id == "ms" else node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        sign = ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr()
        values: list[ast.expr] = [self.visit(value) for value in node.values]
        return reduce(lambda left, right: ast.BinOp(left, sign, right), values)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not):
            return ast.Compare(node.operand, [ast.Eq()], [ast.Constant(0)])
        if isinstance(node.op, ast.USub) and not isinstance(node.operand, ast.Constant):
            return _call("negative", node.operand)
        return node.operand if isinstance(node.op, ast.UAdd) else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        match node:
            case ast.BinOp(
                ast.Constant(1),
                ast.Div(),
                ast.BinOp(
                    ast.Constant(1),
                    ast.Add(),
                    ast.Call(ast.Name("exp"), [ast.UnaryOp(ast.USub(), net)]),
                ),
            ):
                return _call("logistic", self.visit(net))
        self.generic_visit(node)
        match node:
            case ast.BinOp(base, ast.Pow(), ast.Constant(int(exponent))) if 0 < exponent <= 16:
                return _call("whole_power", base, ast.Constant(exponent))
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name, arguments = ast.unparse(node.func), [self.visit(each) for each in node.args]
        if curve := self.curves.get(name):
            ends = map(ast.Constant, (curve.low, curve.high, curve.samples))
            return _call("interpolate", ast.Name(name), *ends, *arguments)
        if name == "int":
            is_mask = isinstance(node.args[0], ast.Compare | ast.BoolOp)
            return _call("real" if is_mask else "trunc", *arguments)
        return _call("absolute" if name == "abs" else name, *arguments)


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(arguments), [])


def to_code(text: str, curves: Mapping[str, Curve] | None = None) -> str:
    return ast.unparse(_ToVectors(curves or {}).visit(formula.parse(text)))


class _Quicken(ast.NodeTransformer):
    """Divide by parameters through their reciprocal, and add a product in one operation."""

    def __init__(self, constants: Collection[str]) -> None:
        self.constants = set(constants)

    def is_constant(self, node: ast.expr) -> bool:
        return set(formula.names(ast.unparse(node))) <= self.constants

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if self.is_constant(node):
            return node
        self.generic_visit(node)
        match node:
            case ast.BinOp(left, ast.Div(), right) if self.is_constant(right):
                return ast.BinOp(left, ast.Mult(), ast.BinOp(ast.Constant(1), ast.Div(), right))
            case ast.BinOp(ast.BinOp(x, ast.Mult(), y) as product, ast.Add(), z) | ast.BinOp(
                z, ast.Add(), ast.BinOp(x, ast.Mult(), y) as product
            ) if not self.is_constant(product):
                return _call("multiply_add", x, y, z)
        return node


def fused(text: str) -> str:
    return ast.unparse(_Quicken(()).visit(formula.parse(text)))


def quickened(statements: Statements, parameters: Collection[str]) -> tuple[list[str], Statements]:
    """What a unit's statements work out from its parameters alone, and the rest of them."""
    quicken, parts = _Quicken({*parameters, "dt", "ms"}), list[str]()
    quick = [(x, ast.unparse(quicken.visit(formula.parse(source)))) for x, source in statements]
    return parts, [(x, formula.extract(f, parameters, ("dt", "ms"), parts)) for x, f in quick]


def added_to(text: str, total: str) -> str:
    """Code for the total plus a formula. A product is added in one operation."""
    match formula.parse(text):
        case ast.BinOp(left, ast.Mult(), right):
            factors = (to_code(ast.unparse(factor)) for factor in (left, right))
            return "multiply_add({}, {}, {})".format(*factors, total)
    return total if text == "0" else f"{total} + ({to_code(text)})"


def _at_rate(change: str) -> str:
    """In a product, the rate goes with the last factor, which is usually the receiver's."""
    match formula.parse(change):
        case ast.BinOp(left, ast.Mult(), right):
            return f"({ast.unparse(left)}) * (rate * ({ast.unparse(right)}))"
    return f"rate * ({change})"


def _regrouped(product: str, names: set[str]) -> str:
    """The same product, with the factors that read only these names gathered at its start."""

    def factors(node: ast.expr) -> list[str]:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            return factors(node.left) + factors(node.right)
        return [f"({ast.unparse(node)})"]

    found = factors(formula.parse(product))
    found.sort(key=lambda factor: not set(formula.names(factor)) <= names)
    return ast.unparse(formula.parse(" * ".join(found)))


def _contrasted(text: str, learning: Learning, swapped: bool = False) -> str:
    """Name each activity by its phase's position: `pre_minus` may become `pre_0`."""
    pre, post = ("post", "pre") if swapped else ("pre", "post")
    places, names = {"minus": learning.minus, "plus": learning.plus}, {}
    for name in formula.names(text):
        side, _, phase = name.partition("_")
        if side in ("pre", "post"):
            names[name] = f"{pre if side == 'pre' else post}_{places.get(phase, phase)}"
    return formula.substitute(text, names)


@dataclass(frozen=True)
class Term:
    """One projection's share in the change of a matrix, at its rate."""

    owner: Projection
    change: str
    silent_change: str
    """The same, for a sender whose activity is zero in every phase."""


@dataclass(frozen=True)
class Update:
    """The change of one matrix: a sum of terms."""

    terms: tuple[Term, ...]
    parts: tuple[str, ...]
    """What depends on the receiver alone, and is worked out once for all senders."""

    def reads(self, side: str) -> list[str]:
        """The phases, or other values of a trial, that are read of the `pre` or `post` side."""
        texts = [*self.parts, *(term.change for term in self.terms)]
        found = {name for text in texts for name in formula.names(text)}
        return sorted(n.removeprefix(f"{side}_") for n in found if n.startswith(f"{side}_"))

    @property
    def needs_activity(self) -> bool:
        """A silent sender's weights do not change."""
        return all(term.silent_change == "0" for term in self.terms)

    @property
    def spares_padding(self) -> bool:
        """It is known to leave a weight of zero alone when its parts are zero. 0 / 0 does not."""
        return all(t.owner.learning and t.owner.learning.rule in RULES.values() for t in self.terms)


def update_of(plan: Plan, projection: Projection) -> Update | None:
    """The two directions of a tied pair each hold a copy, and apply the same terms in order."""
    owners: Sequence[Projection] = [projection]
    if projection.tied and projection.partner is not None:
        owners = [plan.projections[i] for i in sorted((projection.index, projection.partner))]
    terms, parts = [], list[str]()
    for owner in owners:
        if learning := owner.learning:
            change = owner.synapse.change(learning.rule, mixed=learning.hebb > 0)
            if projection.symmetric:
                ways = (_contrasted(change, learning, swapped) for swapped in (False, True))
                change = _at_rate("(({}) + ({})) / 2".format(*ways))
            else:
                change = _contrasted(_at_rate(change), learning, swapped=owner is not projection)
            names = "rate", "hebb", *learning.parameters
            constants = {name: f"{owner.key}_{name}" for name in names}
            change = formula.substitute(change, constants)
            post = [name for name in formula.names(change) if name.startswith("post_")]
            silent = formula.substitute(
                change, {f"pre_{phase.index}": "0" for phase in plan.phases}
            )
            # No lane, and no tied copy, has to round these changes in the same way.
            if is_free := is_large(projection) and not (projection.tied or projection.symmetric):
                fixed = {*post, *constants.values()}
                change, silent = (_regrouped(x, fixed) for x in (change, silent))
            both = (formula.extract(x, post, constants.values(), parts) for x in (change, silent))
            terms.append(
                Term(owner, *(map(fused, both) if is_free and owner.synapse.limits else both))
            )
    return Update(tuple(terms), tuple(parts)) if terms else None


def bias_change(bias: Bias) -> str:
    assert bias.learning is not None
    change = bias.layer.unit.synapse.bias_change(bias.learning.rule)
    return _contrasted(f"rate * ({change})", bias.learning)
