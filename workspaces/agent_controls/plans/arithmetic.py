"""A formula in a repeated step's arguments, worked out in exact fractions."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import Field

from services.base.refusals import InvalidInput
from services.tools.fields import Args, Positive

# The bound keeps 1e999999999 from being written out.
Operand = Annotated[Decimal, Field(max_digits=30)]
_EXACT = Context(prec=200, traps=[Inexact])
_HALF = Fraction(1, 2)
_STAGES = {"multiply": 1, "divide": 1, "add": 2, "subtract": 2, "round_to": 3}


class Formula(Args):
    """The operations apply in the order of these fields."""

    value: Operand = Field(alias="from")
    multiply: Operand = Decimal(1)
    divide: Annotated[Operand, Positive] = Decimal(1)
    add: Operand = Decimal(0)
    subtract: Operand = Decimal(0)
    round_to: Annotated[Operand, Positive] | None = None
    rounding: Literal["nearest", "up", "down"] = "nearest"

    def exact(self) -> Fraction:
        scaled = Fraction(self.value) * Fraction(self.multiply) / Fraction(self.divide)
        return scaled + Fraction(self.add) - Fraction(self.subtract)


def is_out_of_order(keys: Sequence[str]) -> bool:
    """Read from left to right, they would give another result."""
    stages = [_STAGES[key] for key in keys if key in _STAGES]
    return stages != sorted(stages)


def evaluate(formula: Formula) -> Decimal:
    exact = formula.exact()
    if formula.round_to:
        # By size, so that a credit rounds as the charge that it mirrors. A half goes up.
        units = abs(exact) / Fraction(formula.round_to)
        whole = {"nearest": math.floor(units + _HALF), "up": math.ceil(units), "down": math.floor(units)}
        return _EXACT.multiply(whole[formula.rounding] * (-1 if exact < 0 else 1), formula.round_to)
    try:
        return _EXACT.divide(exact.numerator, exact.denominator)
    except Inexact:
        raise InvalidInput("This division has no exact result.", next_step="Add round_to, such as 0.01.") from None
