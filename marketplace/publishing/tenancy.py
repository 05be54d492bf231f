"""Testing what a manifest says about keeping workspaces apart, by calling its server as a stranger would."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import httpx2
from mcp_types import INVALID_PARAMS

from marketplace.calling.checking import ToolFailed, check_result
from marketplace.calling.mcp_client import (
    MAX_REPLY_BYTES,
    BadReply,
    NoReply,
    Peer,
    Rejected,
    hang_up,
    request,
    shake_hands,
)
from marketplace.calling.signing import forged_assertion, signed_headers
from marketplace.catalogue.manifest import Manifest
from marketplace.catalogue.releases import FrozenTool, TenancyCheck
from marketplace.catalogue.schemas import validator_for
from marketplace.publishing.sample_arguments import sample_value
from services.base.outbound import guarded_client
from services.base.refusals import InvalidInput
from services.base.settings import Settings

_SECONDS_FOR_A_CALL = 10
_SECONDS = 30
_UNDECLARED = TenancyCheck(
    summary="The manifest does not say how the app keeps workspaces apart.",
    warning='Without "tenancy", the app can be installed in one workspace only, besides its developer\'s sandbox.',
)
_ONLY_WRITES = TenancyCheck(
    summary="The claim was not tested, and no tool was called.",
    warning=(
        "Every tool may change data, and none is called without the publisher's agreement. To have the claim tested, "
        "add a tool that only reads, or publish with --may-run and a tool that is safe to run with made-up arguments."
    ),
)
_NO_TOKEN = TenancyCheck(
    summary="The claim was not tested, and no tool was called.",
    warning=(
        "The server asks for OAuth, so it would refuse every call for want of a token, whatever it makes of the "
        "assertion. To have the claim tested, give a token of your own with --header."
    ),
)
_ADVICE = {
    "assertion": "Verify Tradehall-Assertion before every tool runs",
    "credential": "Check the installation's credential before every tool runs",
}


@dataclass(frozen=True, slots=True)
class _Refusal:
    words: str
    # False where the call may have been refused for its made-up arguments, which would prove nothing.
    conclusive: bool


async def check_tenancy(
    settings: Settings, manifest: Manifest, protocol: str, tools: Sequence[FrozenTool], headers: Mapping[str, str]
) -> TenancyCheck:
    """Refuses if the server is seen not to do what the manifest says. `headers` are the publisher's own key.

    A server that fails the check runs the tool, so `tools` are only those that may be run.
    """
    if manifest.tenancy is None:
        return _UNDECLARED
    if manifest.tenancy == "stateless":
        return _stateless(manifest)
    if not manifest.tools:
        return TenancyCheck(summary="The app has no tools to call, so the claim could not be tested.")
    if not tools:
        return _ONLY_WRITES
    oauth = manifest.oauth
    if manifest.tenancy == "assertion" and oauth and not oauth.is_declared and "authorization" not in headers:
        return _NO_TOKEN
    try:
        async with (
            asyncio.timeout(_SECONDS),
            guarded_client(settings, max_bytes=MAX_REPLY_BYTES, seconds=_SECONDS_FOR_A_CALL) as client,
        ):
            # With its own key, a server that wants one too can only be refusing for lack of the assertion.
            stranger = Peer(client, manifest.url, protocol, headers if manifest.tenancy == "assertion" else {})
            return await _call_as(stranger, settings, manifest, tools)
    except (NoReply, TimeoutError) as error:
        problem = f"The server {str(error) or 'timed out'} when it was called with no {manifest.tenancy}"
        raise InvalidInput.at("tenancy", f"{problem}. It must refuse such a call, for example with HTTP 401.") from None


def _stateless(manifest: Manifest) -> TenancyCheck:
    check = TenancyCheck(summary="The publisher says that the app stores nothing. That cannot be tested from outside.")
    writes = [name for name, terms in manifest.tools.items() if terms.access == "write"]
    if writes and all(permission.endswith(".read") for permission in manifest.permissions):
        check.warning = (
            f"The tool {writes[0]} makes changes, but the app has no permission to change anything in a workspace. "
            "If the changes are kept on its server, every workspace shares them, and the app is not stateless."
        )
    return check


async def _call_as(stranger: Peer, settings: Settings, manifest: Manifest, tools: Sequence[FrozenTool]) -> TenancyCheck:
    how = f"with no {manifest.tenancy}"
    refusals = {tool.name: await _require_refused(stranger, manifest, tool, how) for tool in tools}
    refused = [tool for tool in tools if refusals[tool.name].conclusive]
    if not refused:
        return TenancyCheck(
            summary="The claim could not be tested.",
            answers={name: refusal.words for name, refusal in refusals.items()},
            warning=f"Calls {how} were refused, but that may have been for their made-up arguments.",
        )
    summary = f"Tools that refused a call {how}: {len(refused)} of {len(manifest.tools)}."
    if uncalled := len(manifest.tools) - len(tools):
        summary += f" Tools that were not called, such as those that may change data: {uncalled}."
    if manifest.tenancy == "assertion":
        forged = signed_headers(forged_assertion(settings, manifest.slug, manifest.version, refused[0].name))
        forger = replace(stranger, headers={**forged, **stranger.headers})
        # Verifying takes our keys, which a server may be unable to fetch while it is tried out.
        with suppress(NoReply):
            await _require_refused(forger, manifest, refused[0], "with a forged assertion")
            summary += " A call with a forged assertion was refused too."
    answers = {tool.name: refusals[tool.name].words for tool in refused}
    summary += " Read the answers, since a tool can also fail for an unrelated reason."
    return TenancyCheck(confirmed=True, summary=summary, answers=answers)


async def _require_refused(peer: Peer, manifest: Manifest, tool: FrozenTool, how: str) -> _Refusal:
    arguments = sample if isinstance(sample := sample_value(tool.accepts), dict) else {}
    fits = validator_for(tool.accepts).is_valid(arguments)
    try:
        await _call(peer, tool, arguments)
    except Rejected as error:
        denied = error.status in (httpx2.codes.UNAUTHORIZED, httpx2.codes.FORBIDDEN)
        return _Refusal(f"It {str(error)[:300]}", denied or (fits and error.code != INVALID_PARAMS))
    except ToolFailed as error:
        return _Refusal(f"It {str(error)[:300]}", fits)
    except NoReply:
        raise
    except BadReply:
        pass  # A question, or a result of the wrong shape: either way the tool ran.
    raise InvalidInput.at(
        "tenancy",
        f'The manifest says "{manifest.tenancy}", but the server ran {tool.name} for a call {how}. '
        f"{_ADVICE[str(manifest.tenancy)]}, or correct the manifest.",
    )


async def _call(peer: Peer, tool: FrozenTool, arguments: dict[str, object]) -> None:
    from mcp.shared.inbound import mcp_param_headers, x_mcp_header_map

    mirrored = mcp_param_headers(x_mcp_header_map(tool.accepts), arguments)
    peer = replace(peer, headers={**peer.headers, **mirrored})
    if not peer.modern:
        peer = await shake_hands(peer)
    try:
        await check_result(await request(peer, "tools/call", {"name": tool.name, "arguments": arguments}), None)
    finally:
        await hang_up(peer)
