"""The geometry of a chart, in percentages of its area, so that one drawing fits any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

_MOST_LABELS = 12


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    values: Sequence[Decimal | int | float]


@dataclass(frozen=True, slots=True)
class Mark:
    """One value: as a bar from `left` and `top`, or as a point at `x` and `y`."""

    label: str
    value: Decimal | int | float
    left: float
    top: float
    width: float
    height: float
    x: float
    y: float


@dataclass(frozen=True, slots=True)
class Plot:
    # From the top down, with the height of each.
    ticks: list[tuple[str, float]]
    # Those that there is room for, with their distance from the left.
    labels: list[tuple[str, float]]
    marks: list[list[Mark]]
    zero: float


def plot(labels: Sequence[str], series: Sequence[Series], stacked: bool = False) -> Plot:
    """Stacked, each series stands on those before it, and no value may be negative."""

    def foot(row: int, column: int) -> float:
        return sum(float(below.values[column]) for below in series[:row]) if stacked else 0

    heads = [
        0.0,
        *(foot(row, n) + float(value) for row, one in enumerate(series) for n, value in enumerate(one.values)),
    ]
    step = _round_step((max(heads) - min(heads)) / 4)
    if all(head.is_integer() for head in heads):
        step = max(step, 1)
    lowest = math.floor(min(heads) / step)
    highest = max(math.ceil(max(heads) / step), lowest + 1)

    def y_of(value: float) -> float:
        return round((highest - value / step) / (highest - lowest) * 100, 2)

    slot, abreast = 100 / max(len(labels), 1), 1 if stacked else max(len(series), 1)
    width = min(slot * 0.7 / abreast, 9)

    def mark(row: int, column: int, value: Decimal | int | float) -> Mark:
        base = foot(row, column)
        x, y, floor = (column + 0.5) * slot, y_of(base + float(value)), y_of(base)
        left = x + (row % abreast - abreast / 2 + 0.05) * width
        bar = round(left, 2), min(y, floor), round(width * 0.9, 2), round(abs(y - floor), 2)
        return Mark(labels[column], value, *bar, round(x, 2), y)

    every = max(math.ceil(len(labels) / _MOST_LABELS), 1)
    return Plot(
        ticks=[(_short(n * step), y_of(n * step)) for n in range(highest, lowest - 1, -1)],
        labels=[(label, round((n + 0.5) * slot, 2)) for n, label in enumerate(labels)][
            (len(labels) - 1) % every :: every
        ],
        marks=[[mark(row, n, value) for n, value in enumerate(one.values)] for row, one in enumerate(series)],
        zero=y_of(0),
    )


def _round_step(least: float) -> float:
    if least <= 0:
        return 1
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def _short(value: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
