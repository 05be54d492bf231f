"""The choice of access, which the consent page and the personal token form share."""

from dataclasses import dataclass, replace

from services.audit.effects import Measure
from services.billing.app_names import app_names
from services.calls.presets import PRESETS
from services.identity.caller import Channel
from services.identity.permissions import Permission, module_of
from web.pages.kit.figures import figures
from web.pages.kit.workspace import WorkspaceVisit
from workspaces.connections.access import MODULE_TITLES, modules_of

_MEASURES = {
    "invoices": (Measure.INVOICED, Measure.CREDITED, Measure.BILLED, Measure.WRITTEN_OFF, Measure.MAIL_SENT),
    "payments": (Measure.RECEIVED, Measure.PAID_OUT),
    "bank": (Measure.RECEIVED, Measure.PAID_OUT, Measure.JOURNALLED),
    "ledger": (Measure.JOURNALLED,),
    "sales": (Measure.ORDERED,),
    "stock": (Measure.ORDERED, Measure.STOCK_ADJUSTED, Measure.STOCK_MOVED),
    "items": (Measure.PRICES_CHANGED,),
}


@dataclass(frozen=True, slots=True)
class Abilities:
    """What an agent could do with the person's role, narrowed by their choices."""

    changes: list[str]
    only_reads: list[str]
    in_full: list[str]
    # The kinds of limit that its work could meet.
    measures: set[Measure]


async def abilities_of(page: WorkspaceVisit, *, read_only: bool, modules: frozenset[str] | None) -> Abilities:
    agent = replace(page.caller, channel=Channel.OAUTH, read_only=read_only, modules=modules)
    tools = [tool for tool in await page.runtime.tools_for(agent) if not tool.pages_only]
    held = {tool.permission for tool in tools}
    specific = [tool for tool in tools if tool.permission != Permission.WORKSPACE_READ]
    written = {module_of(tool.permission) for tool in specific if tool.writes}
    read = {module_of(tool.permission) for tool in specific} - written
    async with page.runtime.database.transaction(page.workspace.id) as db:
        apps = await app_names(db, {tool.app for tool in tools if tool.app})
    return Abilities(
        changes=[title for module, title in MODULE_TITLES.items() if module in written],
        only_reads=[title for module, title in MODULE_TITLES.items() if module in read],
        in_full=[permission.label for permission in Permission if permission in held]
        + [f"Use the app {name}" for name in sorted(apps.values())],
        measures={measure for module in written for measure in _MEASURES.get(module, ())},
    )


def module_choices(page: WorkspaceVisit) -> list[tuple[str, str]]:
    return [(module, MODULE_TITLES[module]) for module in modules_of(page.caller)]


def limit_choices(page: WorkspaceVisit) -> list[tuple[str, str, str]]:
    return [(key, preset.title, figures(preset.describe(page.workspace.currency))) for key, preset in PRESETS.items()]


def chosen_reach(page: WorkspaceVisit) -> dict[str, None]:
    """The ticked modules count only if the person chose to pick some."""
    return {"modules": None} if page.form.get("_reach") == "all" else {}
