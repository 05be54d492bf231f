"""What a workspace tells an app about itself. All of it is stored encrypted, secret or not."""

from collections.abc import Mapping
from datetime import date
from uuid import UUID

from marketplace.catalogue.manifest import Manifest
from services.base.jsonio import dumps, loads
from services.base.refusals import InvalidInput
from services.base.vault import SealedColumn, Vault

APP_SETTINGS = SealedColumn("installations", "sealed_settings", "app settings/{id}")


def seal_settings(vault: Vault, installation_id: UUID, values: Mapping[str, str]) -> str:
    return vault.seal(APP_SETTINGS.purpose.format(id=installation_id), dumps(values))


def open_settings(vault: Vault, installation_id: UUID, sealed: str) -> dict[str, str]:
    values: dict[str, str] = loads(vault.open(APP_SETTINGS.purpose.format(id=installation_id), sealed))
    return values


def merge_settings(manifest: Manifest, stored: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """What is not given stays and "" clears. A value that this version has no use for is kept for a roll back."""
    if unknown := [name for name in given if name not in manifest.settings]:
        known = ", ".join(manifest.settings) or "none"
        raise InvalidInput.at(
            f"settings.{unknown[0][:60]}", f"{manifest.name} has no such setting.", next_step=f"It has: {known}."
        )
    values = {name: value for name, value in {**stored, **given}.items() if value}
    for name, setting in manifest.settings.items():
        value = values.get(name, "")
        if setting.required and not value:
            raise InvalidInput.at(f"settings.{name}", f"{manifest.name} needs this: {setting.label}.")
        if setting.type == "date" and value and not _is_date(value):
            raise InvalidInput.at(f"settings.{name}", "Give a date as year-month-day, such as 2027-01-31.")
        if setting.header and not (value.isascii() and value.isprintable()):
            raise InvalidInput.at(f"settings.{name}", "This is sent as a header, so use plain ASCII on one line.")
    return values


def _is_date(value: str) -> bool:
    try:
        return date.fromisoformat(value).isoformat() == value
    except ValueError:
        return False


def split_settings(manifest: Manifest, values: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The headers to send, and the other settings."""
    headers, others = {}, {}
    for name, setting in manifest.settings.items():
        if name in values and setting.header:
            headers[setting.header.lower()] = f"{setting.prefix} {values[name]}" if setting.prefix else values[name]
        elif name in values:
            others[name] = values[name]
    return headers, others
