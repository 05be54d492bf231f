"""The buttons and panels that apps add to a record's page."""

from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from fastapi import Response

from marketplace.calling.tool import AppTool
from marketplace.catalogue.views import Placement
from services.base.refusals import NotFound
from services.tools.tool import IDEMPOTENCY_KEY, Kind
from web.pages.apps.accounts import accounts_of
from web.pages.apps.installed import usable_tools
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.shared import record_path
from workspaces.records.tools.values import RecordFields, get_record_fields

router = workspace_router()
_Key = Literal["actions", "panels"]


@dataclass(frozen=True, slots=True)
class Placed:
    """An action or a panel, on one record."""

    placement: Placement
    tool: AppTool
    record: RecordFields
    # The record's page.
    back: str

    @property
    def arguments(self) -> dict[str, str]:
        return {self.placement.argument: str(self.record.record_id)}

    @property
    def fields(self) -> dict[str, str]:
        """What tells the tool's page about it."""
        return {"_record": str(self.record.record_id), "_as": self.placement.argument}

    @property
    def runs_at_once(self) -> bool:
        """Whether there is nothing to ask, and nothing that the tool could destroy."""
        asked = self.tool.frozen.input_schema["properties"].keys() - {self.placement.argument, IDEMPOTENCY_KEY}
        return not asked and self.tool.kind is not Kind.DESTROY


@router.get("/app-panels/{record_id:uuid}")
async def on_record(page: WorkspacePage, record_id: UUID) -> Response:
    """A part of the record's page. It calls no app: each panel does that for itself, once it is in sight."""
    tools = [tool for tools in (await usable_tools(page, with_hidden=True)).values() for tool in tools]
    manifests = (tool.installed.release.manifest for tool in tools)
    if not any(manifest.actions or manifest.panels for manifest in manifests):
        return page.render("apps/on_record.html", actions=[], panels=[], accounts={})
    record = await page.run(get_record_fields, {"record_id": record_id})
    actions, panels = _placed(page, tools, record, "actions"), _placed(page, tools, record, "panels")
    accounts = await accounts_of(page, {each.tool.app for each in actions + panels})
    # These could only fail, so the way to connect their app is shown in their place.
    stopped = {slug for slug, (_, account) in accounts.items() if account and account.status != "connected"}
    actions, panels = ([each for each in placed if each.tool.app not in stopped] for placed in (actions, panels))
    return page.render("apps/on_record.html", actions=actions, panels=panels, accounts=accounts)


async def action_for(page: WorkspacePage, tool: AppTool) -> Placed | None:
    """The button that led to this tool's page, if one did."""
    if not page.text("_record"):
        return None
    record = await page.run(get_record_fields, {"record_id": page.text("_record")})
    for action in _placed(page, [tool], record, "actions"):
        if action.placement.argument == page.text("_as"):
            return action
    raise NotFound("The app no longer has this button. Go back to the record and reload its page.")


def _placed(page: WorkspacePage, tools: list[AppTool], record: RecordFields, key: _Key) -> list[Placed]:
    """By app, each in the order of its manifest."""
    back = record_path(page, record.record_type, record.record_id) or "/"
    usable = {(tool.app, tool.frozen.name): tool for tool in tools}
    manifests = {tool.app: tool.installed.release.manifest for tool in tools}
    return [
        Placed(placement, tool, record, back)
        for app, manifest in manifests.items()
        for placement in getattr(manifest, key).get(record.record_type, ())
        if placement.if_field is None or f"{app}.{placement.if_field}" in (record.custom or {})
        # A version from before views were frozen has none.
        if (tool := usable.get((app, placement.tool))) and (key == "actions" or tool.frozen.view)
    ]
