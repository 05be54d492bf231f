"""How a kind of document is declared: its tables, its states and the ways between them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from services.base.messages import joined
from services.base.refusals import Conflict
from services.records.tables import Role, TableRule, Use
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.models import DocumentHeader, DocumentLine, NumberedHeader

H = TypeVar("H", bound=DocumentHeader)


class Transition(NamedTuple):
    allowed_in: Collection[str]
    # None leaves the state as it is, or to whoever works it out from the document's figures.
    leads_to: str | None = None


class State(NamedTuple):
    # As it reads after "The quote is".
    described: str
    # What to do instead of an action that this state refuses.
    advice: str


@dataclass(frozen=True, slots=True)
class Lifecycle:
    states: Mapping[str, State]
    # By the action, as it reads after "it cannot be".
    transitions: Mapping[str, Transition]

    def allows(self, status: str | None, action: str) -> bool:
        return status in self.transitions[action].allowed_in

    def require(self, header: NumberedHeader, action: str) -> None:
        if not self.allows(header.status, action):
            described, advice = self.states[header.status]
            raise Conflict(joined([f"The {header.label} is {described}, so it cannot be {action}.", advice]))

    def advance(self, header: NumberedHeader, action: str) -> None:
        self.require(header, action)
        header.status = self.transitions[action].leads_to or header.status


@dataclass(frozen=True)
class DocumentKind(Generic[H]):
    noun: str
    headers: type[H]
    lines: type[DocumentLine]
    # The column of the lines that names their header.
    key: str

    @cached_property
    def line_fields(self) -> tuple[str, ...]:
        """The fields of a `PricedLine` that this kind stores."""
        return tuple(each.name for each in fields(PricedLine) if each.name in self.lines.model_fields)


def lines_rule(table: str, key: str, headers: str, label: str, live: str, *hidden: str) -> TableRule:
    """`live` is a condition on the header, under which a line keeps its item, account and tax type in use."""
    return TableRule(
        table,
        Role.DETAIL,
        # An approval is bound to the price, wherever that came from.
        running=("price_source", "price_note"),
        hidden=("line", "tax_category", "gross", "origin_id", "origin_line", *hidden),
        use=Use(label, f"(SELECT {live} FROM {headers} WHERE id = t.{key})"),
        mentions={"tax_type": "t.tax_type"},
    )
