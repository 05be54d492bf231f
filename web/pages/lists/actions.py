"""What can be done to the records that are ticked in a list. Each action is a plan whose steps repeat for them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from services.records.fields import FieldType
from services.records.types import RecordType
from services.tools.field_errors import IfEmpty
from services.tools.fields import Args, Positive, Price, Quantity
from services.tools.validation import validate
from web.pages.kit import WorkspacePage
from web.pages.kit.arguments import nest
from workspaces.agent_controls.plans.references import as_literal
from workspaces.records.lists.describing import ListField
from workspaces.records.schemas import Tags

# A tool's name and its arguments.
Step = tuple[str, dict[str, Any]]
ID = "{{row.id}}"
_SALES = ("sales_invoice", "sales_credit_note")
_NO_RECALL = "An email cannot be recalled."
_VOIDS = "An approved document can no longer be edited, and undoing an approval voids it."


class TagsForm(Args):
    tags: Annotated[Tags, Field(min_length=1), IfEmpty("Enter at least one tag.")]


class NumberForm(Args):
    value: Decimal | None = None


class PricesForm(Args):
    price: Literal["sales_price", "purchase_price"]
    percent: Annotated[Quantity, Field(gt=-100, le=1000)]
    round_to: Annotated[Price, Positive]


@dataclass(frozen=True)
class Action:
    name: str
    label: str
    icon: str
    tools: Sequence[str]
    # Given the posted form: the arguments of each of the tools.
    arguments: Callable[[WorkspacePage], Sequence[dict[str, Any]]]
    # The inputs that it needs, as lists/change.html names them.
    form: str | None = None
    # By field, the values that a record must have. Any other record is left out, as `misfit` says.
    fits: Mapping[str, Collection[object]] = field(default_factory=dict)
    misfit: str = ""
    # More fields for its rows.
    reads: Sequence[str] = ()
    # The field that orders its rows, where the list's own order will not do.
    order: str | None = None
    caution: str | None = None
    can_be_undone: bool = True
    custom_field: ListField | None = None

    def suits(self, values: Mapping[str, Any]) -> bool:
        return all(values.get(key) in allowed for key, allowed in self.fits.items())

    def steps(self, page: WorkspacePage, rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        return [
            {"for_each": {"rows": rows}, "tool": tool, "arguments": arguments}
            for tool, arguments in zip(self.tools, self.arguments(page), strict=True)
        ]


def _read(page: WorkspacePage, model: Any) -> Any:
    """As `page.read`, with numbers as the workspace's country writes them."""
    posted = nest((name, text) for name, text in page.forms.texts() if name in model.model_fields)
    posted.read_numbers(model, page.workspace.country)
    posted.require_clear()
    return validate(model, posted.values)


def _fixed(name: str, label: str, icon: str, steps: Sequence[Step], **more: Any) -> Action:
    return Action(name, label, icon, [tool for tool, _ in steps], lambda _: [given for _, given in steps], **more)


def _archiving(archive: Step, restore: Step) -> list[Action]:
    return [
        _fixed("archive", "Archive", "archive", [archive], fits={"archived": [False]}, misfit="archived already"),
        _fixed("restore", "Restore", "archive-restore", [restore], fits={"archived": [True]}, misfit="not archived"),
    ]


def _sending(step: Step, misfit: str, **fits: Collection[object]) -> Action:
    return _fixed("send", "Send", "send", [step], fits=fits, misfit=misfit, caution=_NO_RECALL, can_be_undone=False)


def _new_prices(page: WorkspacePage) -> list[dict[str, Any]]:
    form = _read(page, PricesForm)
    formula = {"from": f"row.{form.price}", "multiply": 1 + form.percent / 100, "round_to": form.round_to}
    return [{"item_id": ID, form.price: formula}]


_APPROVE, _SEND = ("approveInvoice", {"invoice_id": ID}), ("sendInvoice", {"invoice_id": ID})
_BY_TYPE: dict[str, list[Action]] = {
    "contact": _archiving(
        ("archiveContact", {"contact_id": ID}), ("archiveContact", {"contact_id": ID, "archived": False})
    ),
    "item": [
        Action(
            "prices", "Change prices", "percent", ["updateItem"], _new_prices, "prices",
            reads=["sales_price", "purchase_price"],
        ),
        *_archiving(
            ("updateItem", {"item_id": ID, "archived": True}), ("updateItem", {"item_id": ID, "archived": False})
        ),
    ],
    "invoice": [
        # Oldest first, so that the numbers follow the dates.
        _fixed(
            "approve", "Approve", "check", [_APPROVE],
            fits={"status": ["draft"]}, misfit="not drafts", order="invoice_date", caution=_VOIDS,
        ),
        _fixed(
            "approve_and_send", "Approve and send", "send", [_APPROVE, _SEND],
            fits={"status": ["draft"], "type": _SALES}, misfit="not drafts", order="invoice_date",
            caution=f"{_VOIDS} {_NO_RECALL}",
        ),
        _sending(_SEND, "drafts or void", status=["approved", "paid"], type=_SALES),
    ],
    "quote": [_sending(("sendQuote", {"quote_id": ID}), "neither drafts nor open", status=["draft", "sent"])],
    "sales_order": [
        # Oldest first, so that those get the stock.
        _fixed(
            "confirm", "Confirm", "check", [("confirmSalesOrder", {"order_id": ID})],
            fits={"status": ["draft"]}, misfit="not drafts", order="order_date",
        ),
        _sending(("sendSalesOrder", {"order_id": ID}), "not open", status=["confirmed", "partly_delivered"]),
    ],
    "purchase_order": [_sending(("sendPurchaseOrder", {"order_id": ID}), "not open", status=["open"])],
}  # fmt: skip


def fields_for_actions(record_type: RecordType) -> list[str]:
    """Those whose values say which actions suit a record."""
    return sorted({key for action in _BY_TYPE.get(record_type.name, ()) for key in action.fits})


def actions_for(page: WorkspacePage, record_type: RecordType, fields: Sequence[ListField]) -> list[Action]:
    """Those that the person's role allows."""
    own = [each for each in _BY_TYPE.get(record_type.name, ()) if all(map(page.can, each.tools))]
    if not page.may(record_type.write):
        return own
    tagging = [
        Action(name, label, "tag", ["setRecordFields"], partial(_retag, name), "tags")
        for name, label in (("add_tags", "Add tags"), ("remove_tags", "Remove tags"))
    ]
    setting = [
        Action(
            each.key,
            f"Set {each.label}",
            "pencil",
            ["setRecordFields"],
            partial(_set, each),
            "field",
            custom_field=each,
        )
        for each in fields
        if each.key.startswith("custom.") and not each.app
    ]
    return [*own, *tagging, *setting]


def _retag(argument: str, page: WorkspacePage) -> list[dict[str, Any]]:
    return [{"record_id": ID, argument: [*map(as_literal, _read(page, TagsForm).tags)]}]


def _set(custom: ListField, page: WorkspacePage) -> list[dict[str, Any]]:
    is_number = custom.type in (FieldType.NUMBER, FieldType.MONEY)
    value = _read(page, NumberForm).value if is_number else as_literal(page.text("value").strip()) or None
    return [{"record_id": ID, "custom": {custom.key.removeprefix("custom."): value}}]
