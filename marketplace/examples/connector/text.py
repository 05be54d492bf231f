import datetime as dt
import unicodedata

from mcp.server.mcpserver.exceptions import ToolError

# Control characters, halves of surrogate pairs, and what turns the direction of the text after it.
_UNSHOWN = ("Cc", "Cs")
_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def one_line(text: str, limit: int = 300) -> str:
    """Another server's text, fit to store and to show."""
    kept = (" " if unicodedata.category(c) in _UNSHOWN or c in _OVERRIDES else c for c in text[: limit * 4])
    return " ".join("".join(kept).split())[:limit]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def show_day(day: dt.date) -> str:
    return f"{day.day} {day:%B %Y}"


def read_first_day(text: str) -> dt.date:
    try:
        if (day := dt.date.fromisoformat(text.strip())).year in range(2000, 2200):
            return day
    except ValueError:
        pass
    raise ToolError("The first day in the app's settings must be a date written as year-month-day, such as 2027-01-31.")
