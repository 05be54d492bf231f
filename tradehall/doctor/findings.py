from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    # Something does not work, or data or secrets are at risk.
    PROBLEM = "problem"
    # It works, and some operators choose it.
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    # Stable, for scripts.
    check: str
    found: str
    fix: str


def problem(check: str, found: str, fix: str) -> Finding:
    return Finding(Level.PROBLEM, check, found, fix)


def warning(check: str, found: str, fix: str) -> Finding:
    return Finding(Level.WARNING, check, found, fix)
