"""Holding an approved call to what the person was shown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, islice, zip_longest
from typing import Any

from services.audit.effects import Effect
from services.base.jsonio import dumps, loads
from services.base.refusals import Conflict
from services.calls.models import HeldCall
from services.db.transaction import Transaction
from services.tools.fields import View
from services.tools.inspection import Description, Proposal, ShownField, ShownRecord

_CHANGED = "Things have changed since this was held, so it was not done."
_MOST_DIFFERENCES = 50
# The events of a record being shown to someone, which leaves it as it was.
_ONLY_SHOWN = r"\.(shared|exported|link_made|got_file_from_app)$"


class Difference(View):
    record: str
    label: str
    approved: str
    now: str


class NotAsApproved(Conflict):
    """The values are for the approver. The message only names them, since the caller may have no right to them."""

    def __init__(self, differences: Sequence[Difference]) -> None:
        labels = "; ".join(islice(dict.fromkeys(each.label.lower() for each in differences), 10))
        what = labels or "details of the records that it relies on, such as an address"
        super().__init__(f"{_CHANGED} What differs: {what}.")
        self.differences = differences


async def require_as_shown(db: Transaction, held: HeldCall, now: Description, effects: list[Effect]) -> None:
    if held.digest and held.digest != now.digest:
        shown = Proposal.model_validate(loads(held.proposal)) if held.proposal else now.proposed
        raise NotAsApproved(list(islice(_differences(shown, now.proposed), _MOST_DIFFERENCES)))
    # An earlier release kept no digest, so its calls run only if nothing has changed their records at all.
    if not held.digest and await _has_changed_since(db, held, effects):
        raise NotAsApproved([])
    require_as_approved(effects, held.effects or "[]")


async def _has_changed_since(db: Transaction, held: HeldCall, effects: list[Effect]) -> bool:
    """Unrelated settings share the workspace's id, so only an event's subject tells the company from its agents."""
    changed: bool = await db.fetchval(
        """SELECT EXISTS (SELECT FROM audit_links
           WHERE record_id = ANY ($1) AND call_id BETWEEN $2 AND $3 AND event !~ $4
             AND (record_id <> workspace_id OR split_part(event, '.', 1) = ANY ($5)))""",
        [effect.record_id for effect in effects],
        held.id,
        held.run_call_id,
        _ONLY_SHOWN,
        [effect.event.partition(".")[0] for effect in effects],
    )
    return changed


def require_as_approved(effects: list[Effect], approved_effects: str) -> None:
    if terms_of(effects) != _terms(loads(approved_effects)):
        now = "; ".join(effect.summary for effect in effects[:5]) or "nothing"
        raise Conflict(f"{_CHANGED} It would now have: {now}.")


def terms_of(effects: list[Effect]) -> list[tuple[object, ...]]:
    """What someone who is shown these effects agrees to."""
    return _terms(loads(dumps(effects)))


def _terms(effects: Iterable[Mapping[str, Any]]) -> list[tuple[object, ...]]:
    """Kind, party, amount and bank details. A party that the call itself makes has another id on each run."""
    effects = list(effects)
    created = (effect["record_id"] for effect in effects if effect["event"].endswith(".created"))
    made = {record_id: place for place, record_id in enumerate(created)}
    return [
        (
            effect["event"],
            effect["measure"],
            Decimal(effect["amount"] or 0),
            made.get(effect["party_id"], effect["party_id"]),
            effect["terms"],
            effect.get("foreign"),
        )
        for effect in effects
    ]


def _differences(shown: Proposal, now: Proposal) -> Iterator[Difference]:
    for old, new in zip_longest(shown.records, now.records):
        if old is None or new is None:
            titles = [each.title if each else "" for each in (old, new)]
            yield Difference(record=max(titles), label="Record", approved=titles[0], now=titles[1])
            continue
        for label, approved, present in chain(_in_fields(old, new), _in_tables(old, new)):
            yield Difference(record=old.title, label=label, approved=approved, now=present)


def _in_fields(*records: ShownRecord) -> Iterator[tuple[str, str, str]]:
    """The value that would be written, or if that is the same, the value that it would replace."""
    old, new = ({field.label: field for field in record.fields} for record in records)
    for label in old | new:
        one, other = (side.get(label, ShownField(label=label, value="", was=None)) for side in (old, new))
        replaced = [field.value if field.was is None else field.was for field in (one, other)]
        if one.value != other.value:
            yield label, one.value, other.value
        elif replaced[0] != replaced[1]:
            yield f"{label}, before this change", replaced[0], replaced[1]


def _in_tables(*records: ShownRecord) -> Iterator[tuple[str, str, str]]:
    """Of each row, the cells that differ."""
    old, new = (
        {
            f"{table.title}, row {number}": dict(zip(table.columns, row, strict=True))
            for table in record.tables
            for number, row in enumerate(table.rows, 1)
        }
        for record in records
    )
    for label in old | new:
        one, other = old.get(label, {}), new.get(label, {})
        if columns := [name for name in one | other if one.get(name, "") != other.get(name, "")]:
            cells = ["\n".join(f"{name}: {row[name]}" for name in columns if row.get(name)) for row in (one, other)]
            yield label, cells[0], cells[1]
