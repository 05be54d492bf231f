"""The one way in for every kind of file: read it, try every row, and keep all of it or nothing."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID

from services.audit.effects import Effect, Foreign, Measure, Step
from services.base.jsonio import dumps
from services.base.money import ZERO, show_money
from services.base.refusals import Conflict, InvalidInput, NotFound
from services.calls.steps import tentatively
from services.tools.context import Context
from services.tools.fields import View
from services.tools.questions import Choice, Question
from services.tools.tool import CoreTool
from services.tools.validation import validate
from workspaces.banking.statements import KnownLine
from workspaces.imports.files import text_of
from workspaces.imports.models import Import, ImportedRecord
from workspaces.imports.schemas import (
    Difference,
    FileKind,
    FileRow,
    Imported,
    ImportFile,
    LeftOut,
    Problem,
    RowQuestion,
    Total,
)
from workspaces.imports.tables import Layout, Row, Table, unread_columns

T = TypeVar("T")
V = TypeVar("V", bound=View)
UNDO = "withdrawImport"
_BOOKED_AT_ONCE = 250
_MAX_LISTED = 100
_SAMPLE = 10
ROWS_LISTED = 50
NOUNS = {
    FileKind.CONTACTS: "contact",
    FileKind.STATEMENT: "statement line",
    FileKind.ITEMS: "item",
    FileKind.SUPPLIER_PRICES: "supplier price",
    FileKind.PRICES: "price",
    FileKind.ACCOUNTS: "account",
    FileKind.UNPAID: "unpaid invoice",
    FileKind.ORDERS: "sales order",
}


@dataclass
class Run:
    """One import as it goes along."""

    ctx: Context
    kind: FileKind
    layout: Layout
    args: ImportFile
    table: Table = field(default_factory=Table)
    added: int = 0
    known: int = 0
    problem_count: int = 0
    problems: list[Problem] = field(default_factory=list)
    questions: list[RowQuestion] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # By row: why it is not imported, whether the user may overrule that, and the statement line that it repeats.
    omitted: dict[int, tuple[str, bool, KnownLine | None]] = field(default_factory=dict)
    # The headings, totals and footers among the rows.
    structure: set[int] = field(default_factory=set)
    # Those of keep_rows that have settled a doubt. Keeping a pending row does not also mean adding it twice.
    overruled: set[int] = field(default_factory=set)
    # The account that a statement is for, which remembers how its files are read.
    bank_account_id: UUID | None = None
    # One for each known record that is changed, and the rows among them that may be about someone else.
    differences: list[Difference] = field(default_factory=list)
    namesakes: set[int] = field(default_factory=set)
    totals: list[Total] = field(default_factory=list)
    sample: list[dict[str, str]] = field(default_factory=list)
    # Each record's id, its row's fingerprint and what reverses it.
    records: list[tuple[UUID, str | None, list[Step] | None]] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    # By measure, currency and rate: the sum in the workspace's currency, and in that one. Limits look at both.
    measured: dict[tuple[Measure, str, Decimal], tuple[Decimal, Decimal]] = field(default_factory=dict)

    def problem(self, row: Row | None, name: str | None, message: str, *, can_keep: bool = False) -> None:
        self.problem_count += 1
        if len(self.problems) < _MAX_LISTED:
            value = text_of(row.values[name])[:100] if row and name in row.values and name else None
            column = name and self.table.column_of(name)
            if name and not column:
                message = f"{name.replace('_', ' ').capitalize()}: {message}"
            correctable = name if row and name in self.layout.fields else None
            place = {"row": row and row.number, "column": column, "value": value, "field": correctable}
            self.problems.append(Problem(**place, message=message, can_keep=can_keep))

    def doubt(self, row: Row, name: str | None, message: str) -> None:
        """A problem that the user can settle by saying that the row is right as it stands."""
        if row.number in self.args.keep_rows:
            self.overruled.add(row.number)
        elif all(each.row != row.number for each in self.problems):
            self.problem(row, name, message, can_keep=True)

    @contextmanager
    def trying(self, row: Row | None, **fields: str) -> Iterator[None]:
        """Note a refusal as a problem of the row. `fields` gives the file's field for an argument named otherwise."""
        try:
            yield
        except (InvalidInput, Conflict, NotFound) as refusal:
            for error in refusal.fields:
                name = error.field.rpartition(".")[2]
                self.problem(row, fields.get(name, name), error.message)
            if not refusal.fields:
                self.problem(row, None, refusal.message)

    @property
    def wants_sample(self) -> bool:
        return len(self.sample) < _SAMPLE

    def add(self, shown: Mapping[str, object]) -> None:
        self.added += 1
        if self.wants_sample:
            self.sample.append({name: text_of(value)[:300] for name, value in shown.items() if value not in (None, "")})

    def note(self, rows: Sequence[int], what: str) -> None:
        if rows:
            more = f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
            self.warnings.append(f"{what}: row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:10]))}{more}.")

    def left_out(self, rows: Sequence[int], why: str, *, can_keep: bool = False) -> None:
        self.note(rows, f"Left out as {why}")
        self.omitted |= dict.fromkeys(rows, (f"Left out as {why}.", can_keep, None))

    def without(self, rows: list[Row], unwanted: Iterable[int], why: str) -> list[Row]:
        """Leave rows out on a judgement that the user may overrule. Returns the others."""
        judged = set(unwanted)
        going = judged.difference(self.args.keep_rows)
        self.overruled |= judged - going
        self.left_out(sorted(going), why, can_keep=True)
        return [row for row in rows if row.number not in going]

    def answer(self, argument: str, prompt: str, labels: Mapping[str, str]) -> str:
        """What the caller says now, or said about the last file like this one. Failing both, they are asked."""
        answers, given = self.table.habits.answers, getattr(self.args, argument)
        if not given and answers.get(argument) in labels:
            self.warnings.append(f"{prompt} Your answer for an earlier file is used: {labels[answers[argument]]}.")
        else:
            answers[argument] = given if given in labels else ask(self.ctx, argument, prompt, labels)
        return answers[argument]

    def total(self, label: str, currency: str, amount: Decimal) -> None:
        self.totals.append(Total(label=label, currency=currency, amount=amount))

    async def batches(self, items: Sequence[T], size: int = _BOOKED_AT_ONCE) -> AsyncIterator[Sequence[T]]:
        for done in range(0, len(items), size):
            await self.progress(done, len(items))
            yield items[done : done + size]

    async def progress(self, done: int, total: int) -> None:
        await self.ctx.progress(done, total, "Going through the rows")

    @contextmanager
    def apart(self) -> Iterator[Context]:
        """For other modules' work. Its effects are summed up, not linked to their records: an undo stops
        at any linked record that has changed, and that of an import is to go on with the others."""
        inner = Context(self.ctx.runtime, self.ctx.call, self.ctx.db, required=self.ctx.required)
        yield inner
        for effect in inner.effects:
            if effect.measure and (effect.amount or effect.foreign):
                self.measure(effect.measure, abs(effect.amount or ZERO), effect.foreign)

    def measure(self, measure: Measure, amount: Decimal, foreign: Foreign | None = None) -> None:
        key = (measure, foreign.currency, foreign.rate or ZERO) if foreign else (measure, "", ZERO)
        ours, theirs = self.measured.get(key, (ZERO, ZERO))
        self.measured[key] = ours + amount, theirs + (foreign.amount if foreign else ZERO)


async def use(ctx: Context, tool: CoreTool[Any, V], **arguments: object) -> V:
    """Another tool's work, under its rules and its permission, as part of this call."""
    ctx.require(tool.permission, f"import this, which takes {tool.name}")  # type: ignore[arg-type]
    return await tool.run(ctx, validate(tool.args, arguments))


def ask(ctx: Context, argument: str, prompt: str, labels: Mapping[str, str]) -> str:
    return ctx.decide(Question(argument, prompt, [Choice(way, text, {argument: way}) for way, text in labels.items()]))


def fingerprint_of(contents: object) -> str:
    return hashlib.sha256(dumps(contents)).hexdigest()[:32]


async def carry_out(run: Run, work: Callable[[], Awaitable[None]]) -> Imported:
    """A preview does the same work and rolls it back, so that it finds whatever the import would."""
    ctx, args = run.ctx, run.args
    await ctx.db.lock(f"import of {run.kind}")
    async with tentatively(ctx, keep=args.confirm):
        await work()
        run.warnings += await asyncio.to_thread(unread_columns, run.table, run.structure)
        run.problems.sort(key=lambda problem: problem.row or 0)
        if args.confirm and run.problem_count:
            more = f" ({run.problem_count - 5:,} more problems are not shown.)" if run.problem_count > 5 else ""
            details = {"problem_count": run.problem_count, "problems": [each.model_dump() for each in run.problems]}
            raise InvalidInput(f"Nothing was imported. {' '.join(map(str, run.problems[:5]))}{more}", details=details)
        run.differences.sort(key=lambda each: each.row)
        digest = fingerprint_of(run.differences) if getattr(args, "update_known", False) else None
        if args.confirm and getattr(args, "differences_digest", None) not in (None, digest):
            raise Conflict(
                "Some of these records have changed since the preview, so nothing was imported. Preview again."
            )
    ctx.previewed = not args.confirm
    kept = args.confirm and bool(run.records or run.differences)
    if kept:
        await _keep(run, args.filename)
    return Imported(
        confirmed=args.confirm,
        import_id=ctx.call.id if kept else None,
        added=run.added,
        updated=len(run.differences),
        erased=sum(not each.now for record in run.differences for each in record.fields),
        differences=_differences(run),
        differences_digest=digest,
        already_known=run.known,
        problem_count=run.problem_count,
        problems=run.problems,
        warnings=list(dict.fromkeys(run.warnings))[:_MAX_LISTED],
        totals=run.totals,
        header_row=run.table.header_row,
        columns=[column for column in run.table.columns if column.heading or column.example or column.field],
        fields=list(run.layout.fields),
        sample=run.sample,
        answers=run.table.habits.answers,
        questions=run.questions,
        left_out_count=len(run.omitted),
        left_out=_left_out(run),
        rows=_listed(run, args.from_row) if args.from_row and not args.confirm else [],
    )


def _differences(run: Run) -> list[Difference]:
    """Once they are made, the caller has seen them already."""
    listed = [] if run.args.confirm else [each for each in run.differences if each.row >= (run.args.from_row or 1)]
    return [each.model_copy(update={"can_keep": each.row in run.namesakes}) for each in listed[:_MAX_LISTED]]


def _left_out(run: Run) -> list[LeftOut]:
    listed = []
    for number in sorted(number for number in run.omitted if number >= (run.args.from_row or 1))[:_MAX_LISTED]:
        text = " · ".join(dict.fromkeys(text_of(cell) for cell in run.table.cells_of(number) if cell != ""))
        reason, can_keep, matches = run.omitted[number]
        listed.append(LeftOut(row=number, text=text[:200], reason=reason, can_keep=can_keep, matches=matches))
    return listed


def _listed(run: Run, start: int) -> list[FileRow]:
    table, corrections, listed = run.table, run.args.corrected_rows, []
    for number, cells in table.lines_from(max(start, (table.header_row or 0) + 1), ROWS_LISTED):
        values = table.values_of(cells) | corrections.get(number, {})
        texts = {name: text_of(value)[:300] for name, value in values.items() if value != ""}
        listed.append(FileRow(row=number, values=texts))
    return listed


async def _keep(run: Run, filename: str) -> None:
    ctx, import_id = run.ctx, run.ctx.call.id
    shared: dict[str, Any] = {"workspace_id": ctx.workspace.id}
    await ctx.db.add(
        Import(
            **shared,
            id=import_id,
            kind=run.kind,
            filename=filename,
            person_id=ctx.caller.person_id,
            added=run.added,
            updated=len(run.differences),
            bank_account_id=run.bank_account_id,
            habits=run.table.habits.model_dump() if run.bank_account_id else None,
        )
    )
    for start in range(0, len(run.records), _BOOKED_AT_ONCE):
        batch = run.records[start : start + _BOOKED_AT_ONCE]
        rows = [
            shared
            | {"import_id": import_id, "position": position, "record_id": record_id, "fingerprint": fingerprint}
            | {"undo": [{"tool": step.tool, "arguments": step.arguments} for step in steps] if steps else None}
            for position, (record_id, fingerprint, steps) in enumerate(batch, start)
        ]
        await ctx.db.insert(ImportedRecord, rows)
    ctx.record(
        Effect("import.made", import_id, f"{outcome_of(run.added, len(run.differences), run.kind)} from {filename}")
    )
    for (measure, currency, rate), (ours, theirs) in sorted(run.measured.items()):
        summary = f"brought in {show_money(ours, ctx.workspace.currency)} as {measure.replace('_', ' ')}"
        foreign = Foreign(currency, theirs, rate) if currency else None
        ctx.record(Effect("import.booked", import_id, summary, measure, ours, foreign=foreign))
    ctx.effects += run.effects
    ctx.undo_with(UNDO, import_id=import_id)


def outcome_of(added: int, updated: int, kind: FileKind) -> str:
    parts = [f"imported {counted(added, kind)}"] * bool(added or not updated)
    return " and ".join(parts + [f"updated {counted(updated, kind)}"] * bool(updated))


def counted(count: int, kind: FileKind) -> str:
    return f"{count:,} {NOUNS[kind]}{'s' * (count != 1)}"
