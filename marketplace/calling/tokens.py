"""The token with which an app calls a workspace. It is sealed, not stored, so issuing one costs no write."""

import time
from datetime import datetime
from uuid import UUID

from cryptography.fernet import InvalidToken
from pydantic import BaseModel

from marketplace.calling.installed import Installed
from marketplace.catalogue.manifest import ToolTerms
from marketplace.runs.tracking import is_run, seconds_allowed
from services.base.refusals import Unauthorised
from services.base.vault import Vault
from services.identity.caller import Channel
from services.tools.call import Call

PREFIX = "thc_"


class Pass(BaseModel):
    """The most that the app may do. The role, the connection and the installation are checked again on each use."""

    app: str
    installation_id: UUID
    person_id: UUID | None = None
    connection_id: UUID | None
    grant: frozenset[str]
    read_only: bool = False
    # None for background access.
    parent_call_id: UUID | None = None
    # It lasts as long as that call's run, and not as long as the call.
    for_run: bool = False
    depth: int = 1
    unprompted: bool = False
    background_since: datetime | None = None
    expires_at: float


def seal_pass(vault: Vault, workspace_slug: str, allowed: Pass) -> str:
    return PREFIX + vault.seal(f"app token/{workspace_slug}", allowed.model_dump_json().encode())


def open_pass(vault: Vault, workspace_slug: str, token: str) -> Pass:
    try:
        allowed = Pass.model_validate_json(vault.open(f"app token/{workspace_slug}", token.removeprefix(PREFIX)))
    except InvalidToken:
        raise Unauthorised("This token is not valid for this workspace.") from None
    if allowed.expires_at <= time.time():
        raise Unauthorised("This app token has expired.")
    return allowed


def callback_token(vault: Vault, call: Call, installed: Installed, terms: ToolTerms) -> str:
    caller, for_run = call.caller, is_run(call, terms)
    from_view = caller.channel is Channel.VIEW or call.dialogue.unconfirmed
    allowed = Pass(
        app=installed.release.slug,
        installation_id=installed.id,
        person_id=caller.person_id,
        connection_id=caller.connection_id,
        # So an app that calls another gains nothing through it.
        grant=frozenset(filter(caller.may, installed.release.manifest.permissions)),
        read_only=caller.read_only or not call.tool.writes,
        parent_call_id=call.id,
        for_run=for_run,
        depth=caller.depth + 1,
        unprompted=caller.unprompted or (from_view and not (call.tool.writes or terms.credits)),
        background_since=installed.background_since,
        expires_at=time.time() + (seconds_allowed(terms) if for_run else terms.timeout_seconds),
    )
    return seal_pass(vault, caller.workspace.slug, allowed)
