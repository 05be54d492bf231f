"""What people call the tools, meters and monthly prices that spending and the trail are filed under."""

import re
from collections.abc import Collection

from services.billing.app_names import app_names
from services.billing.meters import METER, meter_labels
from services.billing.monthly import MONTHLY_PRICE
from services.tools.context import Context

# Where a tool's name has its words apart: at a _ or before a capital.
_GAP = re.compile(r"_|(?<=[a-z0-9])(?=[A-Z])")


async def tool_titles(ctx: Context, names: Collection[str]) -> dict[str, str]:
    known = {**await ctx.runtime.workspace_tools(ctx.workspace), **ctx.runtime.declared}
    titles = {name: known[name].title if name in known else name for name in names}
    if known.keys() >= titles.keys():
        return titles
    # The rest are monthly prices, meters, and tools that are no longer installed.
    monthly = {name: name.removesuffix(MONTHLY_PRICE) for name in names if name.endswith(MONTHLY_PRICE)}
    gone = await ctx.db.fetch("SELECT name, app FROM app_tool_names WHERE name = ANY ($1)", list(titles.keys() - known))
    meters = await meter_labels(ctx.db, [name for name in names if METER in name])
    apps = await app_names(ctx.db, [*monthly.values(), *(row["app"] for row in (*gone, *meters))])
    titles |= {name: f"{apps[slug]}: {label}" for name, slug, label in meters}
    titles |= {name: f"{apps[slug]}: monthly price" for name, slug in monthly.items()}
    return titles | {name: f"{apps[slug]}: {_GAP.sub(' ', name[len(slug) + 1 :]).lower()}" for name, slug in gone}
