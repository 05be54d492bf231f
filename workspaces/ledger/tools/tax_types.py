from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field
from sqlmodel import col, select

from services.audit.effects import Effect
from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.field_errors import IfMalformed
from services.tools.fields import Args, Name, Percent, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from workspaces.ledger.models import TaxType
from workspaces.ledger.taxes import is_reclaimable
from workspaces.ledger.terms import SELF_ASSESSED, TaxCategory


class ListTaxTypes(Args):
    include_archived: bool = False


class SaveTaxType(Args):
    tax_type: Annotated[
        str, IfMalformed("Use up to 40 small letters, digits and underscores, starting with a letter.")
    ] = Field(pattern=r"^[a-z][a-z0-9_]{0,39}$", description="Its code, such as reduced_2.")
    name: Name | None = None
    category: TaxCategory | None = Field(None, description="For a new type; domestic if left out.")
    rate: Annotated[Percent | None, renamed("rate", to="tax_rate")] = None
    reclaimable: bool | None = Field(
        None, description="False makes tax on purchases a cost, as US sales tax is. By default as the country has it."
    )
    archived: bool | None = None


class TaxTypeView(View):
    tax_type: str
    name: str
    category: TaxCategory
    rate: Decimal
    reclaimable: bool = Field(description="False means that tax paid on a purchase is a cost, and not input tax.")
    archived: bool


class TaxTypes(View):
    items: list[TaxTypeView]
    next_cursor: str | None = None
    tax_registered: bool


@tool(Permission.WORKSPACE_READ, Kind.READ, everyday=90, synonyms="VAT GST sales tax rates codes")
async def list_tax_types(ctx: Context, args: ListTaxTypes) -> TaxTypes:
    """List the tax types (VAT, GST or sales tax rates) that a line of createInvoice can carry, for sales and purchases
    alike. Under reverse_charge and intra_eu a sale carries no tax, and on a purchase this business declares the tax
    itself, at the rate shown. On a bill that charges another country's tax, give out_of_scope with that tax_rate: the
    tax is then a cost.

    Example: listTaxTypes({})
    """
    types = await ctx.db.all(select(TaxType).order_by(col(TaxType.id)))
    country = ctx.workspace.country
    items = [tax_type_view(each.model_dump(), country) for each in types if args.include_archived or not each.archived]
    return TaxTypes(items=items, tax_registered=ctx.workspace.tax_registered)


@tool(Permission.LEDGER_MANAGE, Kind.UPDATE, undo="saveTaxType", synonyms="create new VAT GST sales tax rate code")
async def save_tax_type(ctx: Context, args: SaveTaxType) -> TaxTypeView:
    """Add a tax type (a VAT, GST or sales tax rate), or change or archive the one with this code. A new one MUST have
    name and rate. Approved invoices keep the rate that they had. See listTaxTypes first.

    Example: saveTaxType({"tax_type": "hospitality", "name": "Hospitality", "tax_rate": 12.5})
    """
    await ctx.db.lock("tax types")
    changes, country = args.given("tax_type"), ctx.workspace.country
    saved = await ctx.db.first(select(TaxType).where(TaxType.code == args.tax_type))
    if saved is None:
        if missing := sorted({"name", "rate"} - changes.keys()):
            raise InvalidInput.at(missing[0], "A new tax type needs this.")
        changes.setdefault("category", TaxCategory.DOMESTIC)
        saved = TaxType(workspace_id=ctx.workspace.id, code=args.tax_type, **changes)
        saved.reclaimable = is_reclaimable(saved.model_dump(), country)
        ctx.undo_with("saveTaxType", tax_type=saved.code, archived=True)
    elif args.category not in (None, saved.category):
        raise InvalidInput.at("category", "A type's category cannot change. Archive this type and add another.")
    else:
        # Settled first, so that a new name does not change it and an undo can bring it back.
        saved.reclaimable = is_reclaimable(saved.model_dump(), country)
        if all(getattr(saved, name) == value for name, value in changes.items()):
            return tax_type_view(saved.model_dump(), country)
        ctx.undo_with("saveTaxType", tax_type=saved.code, **{name: getattr(saved, name) for name in changes})
        saved.sqlmodel_update(changes)
    if (saved.category == TaxCategory.DOMESTIC or saved.category in SELF_ASSESSED) != bool(saved.rate):
        raise InvalidInput.at(
            "rate",
            "Domestic, reverse charge and intra-EU types need a rate above 0. All others have a rate of 0.",
            next_step="Those categories are domestic, reverse_charge and intra_eu.",
        )
    if args.reclaimable and saved.category == TaxCategory.OUT_OF_SCOPE:
        raise InvalidInput.at("reclaimable", "Tax that is outside the scope of your tax return cannot be reclaimed.")
    await ctx.db.add(saved)
    cost = ", which is not reclaimed on purchases" if saved.rate and not saved.reclaimable else ""
    ctx.record(Effect("tax_type.saved", saved.id, f"saved the tax type {saved.name}, {saved.rate}%{cost}"))
    return tax_type_view(saved.model_dump(), country)


def tax_type_view(columns: dict[str, Any], country: str) -> TaxTypeView:
    return TaxTypeView(**columns | {"tax_type": columns["code"], "reclaimable": is_reclaimable(columns, country)})
