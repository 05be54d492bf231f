"""How the marketplace tells the workspace's records which fields an installed app keeps on them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from services.db.transaction import Transaction


class DeclaredField(NamedTuple):
    record_type: str
    key: str
    label: str
    type: str
    choices: list[str]


@dataclass(frozen=True, slots=True)
class AppFieldHooks:
    # Given an app's slug, its name and all the fields that it has from now on. Its others are retired.
    declare: Callable[[Transaction, str, str, Sequence[DeclaredField]], Awaitable[None]]
