"""What the pipeline learns from the rows that a call wrote. The features know what their rows mean, and it does not."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from pydantic import Field

from services.audit.effects import Measure
from services.db.changes import Changes
from services.tools.context import Context
from services.tools.fields import View


@dataclass(slots=True)
class Findings:
    # What it posted, moved and sent, gross.
    amounts: dict[Measure, Decimal] = field(default_factory=dict)
    # Why a limited agent has to wait, whatever the amounts.
    reasons: list[str] = field(default_factory=list)
    # Bank accounts and links that an agent wrote, and that would now reach a customer.
    destinations: list[str] = field(default_factory=list)
    # The tools whose work it did, by whatever route.
    work_of: set[str] = field(default_factory=set)
    # One for each thing that it did to a record. Two calls with the same effect share a mark.
    marks: set[str] = field(default_factory=set)
    # The marks of other ways to the same end, which a rejection of this call covers too.
    related_marks: set[str] = field(default_factory=set)


class ShownField(View):
    label: str
    value: str
    was: str | None = Field(None, description="The value before, if the call changes it.")


class ShownTable(View):
    title: str
    columns: list[str]
    rows: list[list[str]]


class ShownRecord(View):
    title: str
    change: Literal["added", "changed", "removed"]
    fields: list[ShownField]
    tables: list[ShownTable]
    png_base64: str | None = Field(None, description="A picture that the call sets, such as a logo.")


class Proposal(View):
    """All that a person is asked to approve."""

    records: list[ShownRecord]
    not_shown: int = Field(0, description="How many more records it writes.")
    destinations: list[str] = Field(default_factory=list, description="Bank accounts and links that an agent wrote.")


@dataclass(frozen=True, slots=True)
class Description:
    # The same on every run, for as long as the call reads and writes the same.
    digest: bytes
    # As it is shown before the run, and after. Only the second has the numbers that the run gives out.
    proposed: Proposal
    done: Proposal
    hide_numbers: Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Inspector:
    # Its last argument says whether the caller is a limited agent.
    inspect: Callable[[Context, Changes, bool], Awaitable[Findings]]
    describe: Callable[[Context, Changes], Awaitable[Description]]
