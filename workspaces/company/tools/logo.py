"""The logo. Whatever is uploaded is drawn again as a small PNG, so no page or PDF is given a stranger's bytes."""

import base64
from typing import Annotated

from pydantic import Field

from services.audit.effects import Effect
from services.base.process_pool import run_in_process
from services.base.refusals import InvalidInput
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Bulky, NoArgs, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, NoUndo, tool
from workspaces.company.logo_image import FIELD, redrawn

_MOST_MEGABYTES = 5


class SetLogo(Args):
    image_base64: Annotated[str, Bulky, renamed("image_base64", to="content_base64")] = Field(
        description="A PNG, JPEG, WebP or GIF."
    )


class Logo(View):
    png_base64: Annotated[str | None, Bulky] = Field(description="After a change, only a person is given it.")


async def read_logo(db: Transaction) -> str:
    """In base64, or empty if there is none."""
    return base64.b64encode(await db.fetchval("SELECT logo_png FROM companies") or b"").decode()


@tool(Permission.WORKSPACE_READ, Kind.READ, pages_only=True)
async def get_logo(ctx: Context, args: NoArgs) -> Logo:
    """Read the logo that is printed on this business's documents.

    Example: getLogo({})
    """
    return Logo(png_base64=await read_logo(ctx.db) or None)


@tool(
    Permission.WORKSPACE_MANAGE,
    Kind.UPDATE,
    undo=NoUndo("The earlier logo is not kept. Set it again."),
    synonyms="upload change branding image letterhead",
)
async def set_logo(ctx: Context, args: SetLogo) -> Logo:
    """Set the logo that is printed on this business's documents. It is scaled down to fit 600 by 300 pixels.

    Example: setLogo({"content_base64": "R0lGODdhAQABAIEAAAAAAAAAAAAAAAAAACwAAAAAAQABAAAIBAABBAQAOw=="})
    """
    if len(args.image_base64) * 3 // 4 > _MOST_MEGABYTES * 2**20:
        raise InvalidInput.at(FIELD, f"Choose an image of at most {_MOST_MEGABYTES} MB.")
    return await _store(ctx, await run_in_process(ctx.workspace.id, redrawn, args.image_base64), "changed")


@tool(
    Permission.WORKSPACE_MANAGE,
    Kind.DESTROY,
    undo=NoUndo("The logo is not kept. Set it again."),
    synonyms="delete branding image",
)
async def remove_logo(ctx: Context, args: NoArgs) -> Logo:
    """Print this business's documents without a logo.

    Example: removeLogo({})
    """
    return await _store(ctx, None, "removed")


async def _store(ctx: Context, png: bytes | None, verb: str) -> Logo:
    if await ctx.db.fetchval(
        "UPDATE companies SET logo_png = $1 WHERE logo_png IS DISTINCT FROM $1 RETURNING true", png
    ):
        ctx.record(Effect("company.updated", ctx.workspace.id, f"{verb} the company's logo"))
    # A model cannot look at base64, and would pay for each character.
    return await get_logo.run(ctx, NoArgs()) if ctx.caller.is_person else Logo(png_base64=None)
