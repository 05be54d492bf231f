from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Name, NoArgs, Text, View
from services.tools.tool import Kind, tool
from workspaces.items.locations import load_locations
from workspaces.items.models import Location
from workspaces.stock.locations import LOCATIONS_LOCK


class SaveLocation(Args):
    location_id: UUID | None = Field(None, description="Left out for a new one.")
    name: Name | None = None
    address: Text | None = None
    make_default: bool = False
    archived: bool | None = None


class LocationView(View):
    location_id: UUID
    name: str
    address: str
    is_default: bool
    archived: bool


class Locations(View):
    items: list[LocationView]
    next_cursor: str | None = None


@tool(Permission.STOCK_READ, Kind.READ, synonyms="warehouses stores shops sites")
async def list_locations(ctx: Context, args: NoArgs) -> Locations:
    """List the warehouses and other places where stock is kept, the default one first.

    Example: listLocations({})
    """
    return Locations(items=[_view(location) for location in await load_locations(ctx.db)])


@tool(Permission.STOCK_ADJUST, Kind.UPDATE, undo="saveLocation", synonyms="create new warehouse store shop site")
async def save_location(ctx: Context, args: SaveLocation) -> LocationView:
    """Add a warehouse or other place where stock is kept, or change or archive one. A new one MUST have a name.

    Example: saveLocation({"name": "Shop"})
    """
    await ctx.db.lock(LOCATIONS_LOCK)
    locations = await load_locations(ctx.db)
    if args.location_id:
        location = await ctx.load(Location, args.location_id, "location")
    elif args.name:
        location = Location(workspace_id=ctx.workspace.id, name=args.name)
    else:
        raise InvalidInput.at("name", "A new location needs this.")
    if args.name and any(o.name.casefold() == args.name.casefold() and o.id != location.id for o in locations):
        raise InvalidInput.at("name", "Another location has this name.")
    _keep_for_undo(ctx, args, location, locations[0])
    location.sqlmodel_update(args.given("location_id", "make_default"))
    if location.archived:
        await _check_archiving(ctx.db, location, args.make_default)
    if args.make_default and not location.is_default:
        locations[0].is_default = False
        await ctx.db.flush()
        location.is_default = True
    await ctx.db.add(location)
    ctx.record(Effect("location.saved", location.id, f"saved the stock location {location.name}"))
    return _view(location)


def _keep_for_undo(ctx: Context, args: SaveLocation, location: Location, default: Location) -> None:
    changed = args.given("location_id", "make_default")
    before = location.model_dump(include=set(changed)) if args.location_id else {"archived": True}
    ctx.undo_with("saveLocation", location_id=location.id, **before)
    # An undo runs its steps last first, and the default location cannot be archived.
    if args.make_default and not location.is_default:
        ctx.undo_with("saveLocation", location_id=default.id, make_default=True)


async def _check_archiving(db: Transaction, location: Location, make_default: bool) -> None:
    if location.is_default or make_default:
        raise Conflict("The default location cannot be archived. Make another the default first.")
    if await db.fetchval("SELECT 1 FROM stock_levels WHERE location_id = $1 AND on_hand > 0 LIMIT 1", location.id):
        raise Conflict(f"{location.name} still holds stock. Transfer it first.")


def _view(location: Location) -> LocationView:
    return LocationView(location_id=location.id, **location.model_dump())
