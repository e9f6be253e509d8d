"""Evaluates an arithmetic expression in decimal, so that 0.1 + 0.2 is 0.3."""

import ast
import decimal
import math
import operator
import statistics
from collections.abc import Callable
from decimal import Decimal
from typing import Any

SHOWN_DIGITS = 12
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda left, right: math.floor(left / right),
    ast.Mod: lambda left, right: left - right * math.floor(left / right),
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": Decimal.sqrt,
    "abs": abs,
    "min": min,
    "max": max,
    "mean": lambda *values: statistics.mean(values),
    "median": lambda *values: statistics.median(values),
    "round": lambda value, places=0: value.quantize(Decimal(10) ** -int(places), decimal.ROUND_HALF_UP),
    "factorial": lambda value: math.factorial(_whole(value)),
    "gcd": lambda *values: math.gcd(*map(_whole, values)),
    "lcm": lambda *values: math.lcm(*map(_whole, values)),
    **{name: getattr(math, name) for name in ("log", "log2", "log10", "exp", "sin", "cos", "tan", "floor", "ceil")},
}
CONSTANTS = {"pi": math.pi, "e": math.e}


def _whole(value: Decimal) -> int:
    if value != int(value) or abs(value) > 10**18:
        raise ValueError(f"{value} is not a whole number of a usable size.")
    return int(value)


def _value(node: ast.expr, source: str) -> Decimal:
    match node:
        case ast.Constant(value=int() | float()):
            result = ast.get_source_segment(source, node)
        case ast.Name(id=name) if name in CONSTANTS:
            result = str(CONSTANTS[name])
        case ast.UnaryOp() if type(node.op) in OPERATORS:
            result = OPERATORS[type(node.op)](_value(node.operand, source))
        case ast.BinOp() if type(node.op) in OPERATORS:
            result = OPERATORS[type(node.op)](_value(node.left, source), _value(node.right, source))
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in FUNCTIONS:
            result = FUNCTIONS[name](*(_value(argument, source) for argument in node.args))
        case _:
            raise SyntaxError(f"{ast.unparse(node)} is not arithmetic.")
    return Decimal(str(result))


def run(expression: str) -> str:
    source = expression.replace("^", "**").strip()
    with decimal.localcontext(prec=400) as context:
        try:
            value = _value(ast.parse(source, mode="eval").body, source)
        except ZeroDivisionError:
            raise ValueError(f"{expression} divides by zero.") from None
        except (SyntaxError, TypeError, ArithmeticError):
            raise SyntaxError(f"{expression} cannot be calculated.") from None
        if abs(value.adjusted()) >= context.prec:
            return f"{value:.{SHOWN_DIGITS}g}"
        context.prec = max(SHOWN_DIGITS, value.adjusted() + 5)
        return f"{value.normalize():f}"
