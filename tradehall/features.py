"""Where the features are, and what they declare."""

from sqlalchemy import MetaData
from sqlmodel import SQLModel

from services.base.discovery import modules_named
from services.tools.module import Module
from workspaces.records.lists.get_tool import with_get_tools

FEATURE_PACKAGES = ("services", "workspaces", "marketplace")


def all_tables() -> MetaData:
    modules_named("models", *FEATURE_PACKAGES)
    return SQLModel.metadata


def all_modules() -> list[Module]:
    # Limits, undo and archives look tables up by name, including those that only SQL writes.
    all_tables()
    found = modules_named("module", *FEATURE_PACKAGES)
    return with_get_tools([file.MODULE for file in found if file.__name__ != Module.__module__])
