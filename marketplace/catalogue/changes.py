"""The difference between two versions, for a reviewer and for a workspace's consent."""

import json
from collections.abc import Iterator

from marketplace.catalogue.manifest import Manifest, Setting, describe_permission
from marketplace.catalogue.releases import FrozenTool, Release
from marketplace.catalogue.values import show_price
from services.tools.fields import View

_LISTING = ("summary", "description", "category", "icon", "website", "privacy_url", "support_email")
_SEPARATION = ("data", "Keeping workspaces apart")
TENANCY_WORDS = {
    "stateless": "It stores nothing between calls.",
    "assertion": "It keeps each workspace's data apart, by Tradehall's signature on every call.",
    "credential": "It keeps each workspace's data apart, by the key or the account that the workspace gives it.",
}


class Change(View):
    # One of: permission, price, address, tool, event, setting, background, field, page, account, data, listing.
    kind: str
    subject: str
    # None where the thing is new, or is gone.
    before: str | None
    after: str | None
    # A workspace keeps its version until someone agrees to every such change.
    needs_consent: bool


def changes_between(old: Release | None, new: Release) -> list[Change]:
    """Without an old version, everything is new."""
    before, after = dict(_facts(old)) if old else {}, dict(_facts(new))

    def matters(key: tuple[str, str]) -> bool:
        # A first promise to keep workspaces apart takes nothing from them. Changing or dropping one does.
        return key in before if key == _SEPARATION else key[0] != "listing"

    return [
        Change(kind=key[0], subject=key[1], before=before.get(key), after=after.get(key), needs_consent=matters(key))
        for key in after | before
        if before.get(key) != after.get(key)
    ]


def needs_consent(old: Release, new: Release) -> bool:
    return any(change.needs_consent for change in changes_between(old, new))


def fields_dropped(old: Release, new: Release) -> list[str]:
    """In words. A field with another type is another field, so it counts as dropped."""
    kept = {(kind, key, each.type) for kind, fields in new.manifest.fields.items() for key, each in fields.items()}
    return [
        f"“{each.label}” on each {kind.replace('_', ' ')}"
        for kind, fields in old.manifest.fields.items()
        for key, each in fields.items()
        if (kind, key, each.type) not in kept
    ]


def _facts(release: Release) -> Iterator[tuple[tuple[str, str], str]]:
    manifest = release.manifest
    facts = [
        *(("permission", name, describe_permission(name)) for name in manifest.permissions),
        ("price", "Monthly price", manifest.monthly_credits and show_price(manifest.monthly_credits)),
        ("address", "Calls go to", manifest.url),
        ("address", "Events go to", manifest.events_url),
        ("background", "Background access", manifest.background),
        ("data", "Use of your data", manifest.data_use),
        (*_SEPARATION, manifest.tenancy and TENANCY_WORDS[manifest.tenancy]),
        *(("event", event, "Subscribed") for event in manifest.events),
        *(("setting", name, _setting(setting)) for name, setting in manifest.settings.items()),
        *_extension_facts(manifest),
        # It is part of every tool's title and description.
        ("tool", "The app's name", manifest.name),
        *(fact for tool in release.tools for fact in _tool_facts(manifest, tool)),
        *(("listing", name.replace("_", " ").capitalize(), getattr(manifest, name)) for name in _LISTING),
    ]
    return (((kind, subject), str(value)) for kind, subject, value in facts if value)


def _extension_facts(manifest: Manifest) -> Iterator[tuple[str, str, str]]:
    for record_type, fields in manifest.fields.items():
        yield from (("field", f"{record_type}.{key}", field.describe()) for key, field in fields.items())
    for noun, placed in (("Buttons", manifest.actions), ("Panels", manifest.panels)):
        for record_type, placements in placed.items():
            lines = (
                f"“{each.label}” runs {each.tool} with {each.argument}"
                + (f", if {each.if_field} is set" if each.if_field else "")
                for each in placements
            )
            yield "page", f"{noun} on each {record_type.replace('_', ' ')}", "\n".join(lines)
    if manifest.oauth:
        yield "account", "Connected account", manifest.oauth.describe()
    for key, each in manifest.schedules.items():
        yield "background", f"Schedule: {key}", f"“{each.label}” runs {each.tool} {each.describe()}"
    yield from (("price", f"Usage: {key}", meter.describe()) for key, meter in manifest.meters.items())
    if manifest.trial_days:
        yield "price", "Free trial", f"{manifest.trial_days} day{'s' * (manifest.trial_days > 1)}"


def _tool_facts(manifest: Manifest, tool: FrozenTool) -> Iterator[tuple[str, str, str]]:
    terms = manifest.tools[tool.name]
    writes = "Writes, and may overwrite or delete" if tool.destructive else "Writes"
    yield "price", f"{tool.name}: price", show_price(terms.credits)
    yield "tool", f"{tool.name}: access", writes if terms.access == "write" else "Reads"
    yield "tool", f"{tool.name}: wording", f"{tool.title}\n{tool.description}"
    yield "tool", f"{tool.name}: arguments", json.dumps(tool.accepts, indent=2, ensure_ascii=False)
    if tool.returns:
        yield "tool", f"{tool.name}: result", json.dumps(tool.returns, indent=2, ensure_ascii=False)
    if tool.view:
        yield "page", f"{tool.name}: view", tool.view.describe()
    if len(tool.visibility) == 1:
        yield "tool", f"{tool.name}: offered to", "Agents only" if "model" in tool.visibility else "Its views only"
    if terms.job_minutes:
        yield "tool", f"{tool.name}: long work", f"Goes on for up to {terms.job_minutes} minutes after it answers"
    yield "listing", f"{tool.name}: time limit", f"{terms.timeout_seconds} seconds"


def _setting(setting: Setting) -> str:
    traits = ["required" if setting.required else "optional"]
    if setting.type != "text":
        traits.append(f"a {setting.type}")
    if setting.secret:
        traits.append("secret")
    if setting.header:
        traits.append(f"sent in the header {setting.header} {setting.prefix or ''}".strip())
    return f"{setting.label} ({', '.join(traits)}) {setting.description}".strip()
