"""Listing and changing the bank rules."""

from dataclasses import asdict
from decimal import Decimal
from typing import Annotated, Any, Literal, get_args
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.money import ZERO
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Amount, Args, Line, Name, NoArgs, Notice, Page, Percent, Positive, View
from services.tools.spelling import RenamedValues, renamed
from services.tools.tool import Kind, tool
from workspaces.banking.models import BankRule
from workspaces.banking.rules import Direction, Rule, check_parts, load_rules
from workspaces.contacts.queries import read_contact
from workspaces.ledger.chart import Chart, load_chart
from workspaces.ledger.taxes import load_tax_types
from workspaces.ledger.tracking import LineTracking, Tracking, categories_for

MAX_RULES = 500
Clearable = Literal["account", "words", "counterparty", "amount_min", "amount_max", "contact_id", "parts"]
_Size = Annotated[Amount, Positive]


class RulePart(Args):
    account: Name = Field(description="A code from listAccounts.")
    tax_type: Line | None = Field(None, description="A code from listTaxTypes. The amount includes this tax.")
    amount: _Size | None = Field(None, description="One line has neither this nor percent, and takes the rest.")
    percent: Annotated[Percent, Positive] | None = None
    tracking: LineTracking = None


class SaveBankRule(Args):
    rule_id: UUID | None = Field(None, description="The rule to change. Whatever is left out stays.")
    name: Name | None = Field(None, description="A new rule MUST have one.")
    words: Line | None = Field(None, description="The line has all these whole words, in any order and letter case.")
    counterparty: Line | None = Field(None, description="Its counterparty has these words, or else its description.")
    amount_min: _Size | None = Field(None, description="Without a sign, like amount_max.")
    amount_max: _Size | None = None
    direction: Direction | None = Field(None, description="By default any.")
    account: Line | None = Field(None, description="A bank account's code. By default the rule is for them all.")
    contact_id: UUID | None = Field(None, description="Whose the line is, so that their invoices are tried first.")
    parts: Annotated[list[RulePart] | None, renamed("parts", to="lines")] = Field(
        None, max_length=20, description="Where to book it. Replaces them all."
    )
    clear: list[Annotated[Clearable, RenamedValues({"parts": "lines"})]] = Field(
        default_factory=list, description="Fields to empty, unless they are given too."
    )


class RemoveBankRule(Args):
    rule_id: UUID
    restore: bool = Field(False, description="True brings a removed rule back.")


class RulePartView(View):
    account: str
    tax_type: str | None
    amount: Decimal | None
    percent: Decimal | None
    tracking: Tracking | None


class RuleView(View):
    rule_id: UUID
    name: str
    words: str | None
    counterparty: str | None
    amount_min: Decimal | None
    amount_max: Decimal | None
    direction: Direction
    account: str | None
    contact_id: UUID | None
    contact_name: str | None
    parts: list[RulePartView]
    removed: bool
    problem: Notice | None = Field(description="Why the rule is not being used.")


@tool(Permission.BANK_READ, Kind.READ, synonyms="automatic categorisation categorization")
async def list_bank_rules(ctx: Context, args: NoArgs) -> Page[RuleView]:
    """List the bank rules, which tell examineBankAccount whose a kind of statement line is and how to book it.

    Example: listBankRules({})
    """
    chart = await load_chart(ctx.db)
    rules = await load_rules(ctx, chart, await load_tax_types(ctx.db))
    return Page[RuleView](items=[_view(rule, chart) for rule in rules])


@tool(
    Permission.BANK_RECONCILE,
    Kind.UPDATE,
    undo="saveBankRule",
    synonyms="create automatic categorise categorize transactions always",
)
async def save_bank_rule(ctx: Context, args: SaveBankRule) -> RuleView:
    """Add or change a bank rule. It MUST have a condition (words, counterparty or an amount) and give a contact,
    the lines to book, or both. A rule books nothing by itself: examineBankAccount suggests it for the statement lines
    that meet all its conditions, after any entry or unpaid invoice that fits. See listBankRules first.

    Example: saveBankRule({"name": "Rent", "words": "Mill Estates", "direction": "out", "lines": [{"account": "6100",
    "tax_type": "standard"}]})
    """
    chart = await load_chart(ctx.db)
    if args.rule_id:
        rule = await ctx.load(BankRule, args.rule_id, "bank rule", lock=True)
        if rule.removed:
            raise Conflict(
                f"The rule “{rule.name}” has been removed. Restore it first.",
                next_step="Restore it with removeBankRule.",
            )
        ctx.undo_with("saveBankRule", rule_id=rule.id, clear=list(get_args(Clearable)), **_as_arguments(rule))
    else:
        if args.name is None:
            raise InvalidInput.at("name", "Give the rule a name.")
        await _require_room(ctx.db)
        rule = BankRule(workspace_id=ctx.workspace.id, name=args.name)
        ctx.undo_with("removeBankRule", rule_id=rule.id)
    rule.sqlmodel_update(await _changes(ctx, chart, args, rule))
    await _check(ctx.db, rule)
    await ctx.db.add(rule)
    return await _saved(ctx, chart, rule, "changed" if args.rule_id else "added")


@tool(Permission.BANK_RECONCILE, Kind.UPDATE, undo="removeBankRule", synonyms="delete automatic categorisation")
async def remove_bank_rule(ctx: Context, args: RemoveBankRule) -> RuleView:
    """Remove a bank rule, or bring one back. The lines that were booked by it stay as they are.

    Example: removeBankRule({"rule_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    rule = await ctx.load(BankRule, args.rule_id, "bank rule", lock=True)
    if rule.removed != args.restore:
        raise Conflict(f'The rule "{rule.name}" {"has been removed already" if rule.removed else "is not removed"}.')
    if args.restore:
        await _require_room(ctx.db)
    rule.removed = not args.restore
    ctx.undo_with("removeBankRule", rule_id=rule.id, restore=not args.restore)
    return await _saved(ctx, await load_chart(ctx.db), rule, "restored" if args.restore else "removed")


async def _changes(ctx: Context, chart: Chart, args: SaveBankRule, rule: BankRule) -> dict[str, Any]:
    given = dict.fromkeys(args.clear) | args.given("rule_id", "clear")
    changes: dict[str, Any] = {name: value or None for name, value in given.items()}
    if "account" in changes:
        changes["account_id"] = changes.pop("account") and chart.bank(args.account, "account").id
    if args.contact_id not in (None, rule.contact_id):
        ctx.require(Permission.CONTACTS_READ, "name a contact in a bank rule")
        changes["contact_id"] = (await read_contact(ctx.db, changes["contact_id"])).contact_id
    if "parts" in changes:
        parts = args.parts or []
        categories = await categories_for(ctx.db, (part.tracking for part in parts))
        check_parts(ctx.workspace, chart, await load_tax_types(ctx.db), categories, [dict(part) for part in parts])
        _check_shares(parts)
        # By the account's id, since an account can be renumbered and its code given to another.
        changes["parts"] = [
            {"account_id": str(chart.named(part.account, "parts").id), "tax_type": part.tax_type or None}
            | part.model_dump(mode="json", include={"amount", "percent"})
            | {"tracking": categories.for_line(part.tracking, "parts")}
            for part in parts
        ]
    return changes


def _check_shares(parts: list[RulePart]) -> None:
    for index, part in enumerate(parts):
        if part.amount and part.percent:
            raise InvalidInput.at(f"parts[{index}].percent", "Give an amount or a percentage, but not both.")
    if parts and sum(not (part.amount or part.percent) for part in parts) != 1:
        raise InvalidInput.at("parts", "Leave exactly one part without an amount or a percentage. It takes the rest.")
    if sum(part.percent or ZERO for part in parts) >= 100:
        raise InvalidInput.at("parts", "The percentages must leave something for the part that takes the rest.")


async def _check(db: Transaction, rule: BankRule) -> None:
    if not (rule.words or rule.counterparty or rule.amount_min or rule.amount_max):
        raise InvalidInput.at("words", "Say which lines the rule is for, by their words, counterparty or amount.")
    for name in ("words", "counterparty"):
        if (text := getattr(rule, name)) and not await db.fetchval("SELECT bank_words($1)", text):
            raise InvalidInput.at(name, "Punctuation and words such as Ltd are ignored, so add another word.")
    if rule.amount_min and rule.amount_max and rule.amount_min > rule.amount_max:
        raise InvalidInput.at("amount_max", f"This is less than the smallest amount, {rule.amount_min}.")
    if not (rule.contact_id or rule.parts):
        raise InvalidInput.at("parts", "Say what the rule gives: a contact, the accounts to book to, or both.")


async def _require_room(db: Transaction) -> None:
    await db.lock("bank rules")
    if await db.fetchval("SELECT count(*) FROM bank_rules WHERE NOT removed") >= MAX_RULES:
        raise Conflict(f"A workspace can have {MAX_RULES} bank rules. Remove one first.")


def _as_arguments(rule: BankRule) -> dict[str, Any]:
    same = {"name", "direction", "words", "counterparty", "amount_min", "amount_max", "contact_id"}
    parts = [
        {"account": part["account_id"]}
        | {name: part.get(name) for name in ("tax_type", "amount", "percent", "tracking")}
        for part in rule.parts
    ]
    return rule.model_dump(include=same) | {"account": rule.account_id and str(rule.account_id), "parts": parts}


async def _saved(ctx: Context, chart: Chart, rule: BankRule, verb: str) -> RuleView:
    ctx.record(Effect(f"bank_rule.{verb}", rule.id, f'{verb} the bank rule "{rule.name}"', party_id=rule.contact_id))
    [saved] = await load_rules(ctx, chart, await load_tax_types(ctx.db), rule.id)
    return _view(saved, chart)


def _view(rule: Rule, chart: Chart) -> RuleView:
    return RuleView(**asdict(rule), account=chart.by_id[rule.account_id].code if rule.account_id else None)
