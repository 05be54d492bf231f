"""Filling in a case: its samples, and the fresh records that it needs."""

import asyncio
import base64
import itertools
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode
from uuid import UUID

import orjson

from benchmarks.apps import DEVELOPER, publish_scheduled
from benchmarks.cases.writes import PREREQUISITES, WRITES
from benchmarks.data.building import logo
from benchmarks.harness import Shop, browser_of
from services.accounts.links import make_link
from services.base.refusals import ApprovalRequired
from services.calls.callers import caller_for_token
from services.calls.pipeline import call_tool
from services.identity.members import ensure_person, set_membership
from web.oauth.endpoints import directory
from web.pages.invoicing.seen import fingerprint
from workspaces.invoicing.schemas import InvoiceView

_PLACE = re.compile(r"\{([\w ]+)((?:\.\w+)*)\}")
_CHALLENGE = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
# Never asked for: a browser would be sent there.
_CALLBACK = "https://agent.example/callback"
_APPROVED = ("client_id", "redirect_uri", "code_challenge")
_numbers = itertools.count(secrets.randbelow(10**6))


@dataclass
class Subject:
    """A workspace under test."""

    shop: Shop
    samples: dict[str, Any]
    browser: dict[str, str]
    # Of someone who is an operator and the apps' publisher.
    staff_browser: dict[str, str]


async def subject_of(shop: Shop) -> Subject:
    runtime = shop.runtime
    async with runtime.database.transaction(shop.workspace.id) as db:
        [row] = await db.fetch(Path(__file__).with_name("samples.sql").read_text())
    async with runtime.database.transaction() as db:
        staff = await ensure_person(db, DEVELOPER)
        await db.execute("UPDATE people SET is_operator = true WHERE id = $1", staff)
    samples = {name: str(value) for name, value in row.items()} | {
        "app_origin": runtime.settings.private_app_origins[-1]
    }
    browsers = [await browser_of(runtime, person_id) for person_id in ((await shop.owner()).person_id, staff)]
    return Subject(shop, samples, *browsers)


@dataclass
class Values:
    """For one request. Whatever is named twice is made once."""

    subject: Subject
    known: dict[str, Any] = field(default_factory=lambda: {"n": next(_numbers)})

    @property
    def shop(self) -> Shop:
        return self.subject.shop

    async def fill(self, template: Any) -> Any:
        if isinstance(template, dict):
            for name in template.get("_after", ()):
                await self.get(name)
            return {name: await self.fill(value) for name, value in template.items() if name[0] != "_"}
        if isinstance(template, list):
            return [await self.fill(value) for value in template]
        if not isinstance(template, str):
            return template
        for place in _PLACE.finditer(template):
            value = await self.get(place[1])
            for part in place[2].split(".")[1:]:
                value = value[int(part) if part.isdigit() else part]
            if place[0] == template:
                return value
            template = template.replace(place[0], str(value))
        return template

    async def get(self, name: str) -> Any:
        if name in self.subject.samples:
            return self.subject.samples[name]
        if name not in self.known:
            if name in _HELPERS:
                self.known[name] = await _HELPERS[name](self)
            else:
                arguments = await self.fill(PREREQUISITES.get(name) or WRITES[name])
                self.known[name] = await self.shop.do(name.split()[0], **arguments)
        return self.known[name]


_HELPERS: dict[str, Callable[[Values], Awaitable[Any]]] = {}


def _helper(make: Callable[[Values], Awaitable[Any]]) -> None:
    _HELPERS[make.__name__] = make


def _file(lines: list[str]) -> str:
    return base64.b64encode("\n".join(lines).encode()).decode()


@_helper
async def picture(_: Values) -> str:
    return logo()


@_helper
async def contacts_file(values: Values) -> str:
    return _file(["Name,Email", *(f"{(name := secrets.token_hex(6))},a@{name}.example" for _ in range(10))])


@_helper
async def items_file(values: Values) -> str:
    return _file(["SKU,Name", *(f"I-{values.known['n']}-{row},Imported mug" for row in range(10))])


@_helper
async def prices_file(values: Values) -> str:
    return _file(["SKU,Price", f"SKU-2,{values.known['n'] % 1000 + 1}.50"])


@_helper
async def statement_file(values: Values) -> str:
    rows = (f"{values.shop.workspace.today()},Card {values.known['n']},-{row + 1}.50" for row in range(3))
    return _file(["Date,Description,Amount", *rows])


@_helper
async def einvoice_file(values: Values) -> str:
    bill = Path(__file__).with_name("bill.xml").read_text()
    return _file([await values.fill(bill)])


@_helper
async def call_to_undo(values: Values) -> str:
    arguments = await values.fill(WRITES["approveInvoice"])
    return str((await call_tool(values.shop.runtime, await values.shop.owner(), "approveInvoice", arguments)).call_id)


@_helper
async def held_call(values: Values) -> str:
    """An agent's change of bank details always waits for a person."""
    runtime, shop = values.shop.runtime, values.shop
    agent = await caller_for_token(runtime.database, runtime.settings, shop.workspace.slug, shop.token)
    try:
        await call_tool(runtime, agent, "updateCompany", {"bank_details": f"Account {values.known['n']}"})
    except ApprovalRequired as held:
        return str(held.details["approval_id"])
    raise RuntimeError("The call was not held.")


@_helper
async def read_upload(values: Values) -> str:
    """An upload that the job worker has previewed."""
    upload_id: str = (await values.get("uploadImport"))["upload_id"]
    async with asyncio.timeout(60):
        while not (await values.shop.do("getImport", upload_id=upload_id))["result"]:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return upload_id


async def _newcomer(values: Values, role: str) -> dict[str, Any]:
    runtime, email = values.shop.runtime, f"{role}{values.known['n']}@bench.example"
    async with runtime.database.transaction(values.shop.workspace.id) as db:
        person_id: UUID = await ensure_person(db, email)
        await set_membership(db, person_id, role)
    return {"email": email, "browser": await browser_of(runtime, person_id)}


@_helper
async def new_viewer(values: Values) -> dict[str, Any]:
    return await _newcomer(values, "viewer")


@_helper
async def new_storekeeper(values: Values) -> dict[str, Any]:
    return await _newcomer(values, "warehouse")


@_helper
async def new_owner(values: Values) -> dict[str, Any]:
    return await _newcomer(values, "owner")


@_helper
async def invitee(values: Values) -> dict[str, Any]:
    runtime = values.shop.runtime
    async with runtime.database.transaction() as db:
        person_id = await ensure_person(db, (await values.get("inviteMember"))["email"])
    return {"browser": await browser_of(runtime, person_id)}


@_helper
async def stranger(_: Values) -> dict[str, Any]:
    return {"browser": {}}


@_helper
async def staff(values: Values) -> dict[str, Any]:
    return {"browser": values.subject.staff_browser}


@_helper
async def mailed_token(values: Values) -> str:
    link = await make_link(values.shop.runtime, DEVELOPER, "/", timedelta(minutes=5))
    return link.rpartition("/")[2]


@_helper
async def upload_token(values: Values) -> str:
    return str((await values.get("createUploadLink"))["url"]).rpartition("/")[2]


@_helper
async def download_token(values: Values) -> str:
    link = await values.shop.do("getDownloadLink", record_id=await values.get("invoice_id"))
    return str(link["url"]).rpartition("/")[2]


@_helper
async def offer_token(values: Values) -> str:
    return str((await values.get("shareQuote"))["url"]).rpartition("/")[2]


@_helper
async def shared_token(values: Values) -> str:
    return str((await values.get("shareInvoice"))["url"]).rpartition("/")[2]


@_helper
async def authorisation(values: Values) -> str:
    """The query that an OAuth client sends a browser with."""
    metadata = {"client_name": "Agent", "redirect_uris": [_CALLBACK], "token_endpoint_auth_method": "none"}
    client = await values.shop.runtime.part(directory).register(orjson.dumps(metadata), "the benchmark")
    asked = {"client_id": client["client_id"], "redirect_uri": _CALLBACK, "resource": values.shop.workspace.mcp_url}
    return urlencode(asked | {"response_type": "code", "code_challenge": _CHALLENGE, "code_challenge_method": "S256"})


async def _remove_all(shop: Shop, listing: str, tool: str, key: str, keep: object = None) -> None:
    for item in (await shop.do(listing))["items"]:
        if item[key] != keep:
            await shop.do(tool, **{key: item[key]})


@_helper
async def no_spare_app(values: Values) -> None:
    await _remove_all(values.shop, "listApps", "uninstallApp", "slug", keep="bench")


@_helper
async def spare_view(values: Values) -> str:
    await values.get("installApp")
    tool = await values.shop.runtime.find_tool((await values.shop.owner()).workspace, "spare_label")
    assert tool
    assert tool.ui
    return tool.ui.uri.rpartition("/")[2]


@_helper
async def call_with_file(values: Values) -> str:
    await values.get("installApp")
    outcome = await call_tool(values.shop.runtime, await values.shop.owner(), "spare_label", {"record_id": "1"})
    return str(outcome.call_id)


@_helper
async def timed_app(values: Values) -> str:
    """An installed app whose tool is a job that a schedule also starts. None of its runs is under way."""
    shop = values.shop
    await publish_scheduled(shop.runtime, "timed", "start", {"access": "write", "job_minutes": 60})
    if not (await shop.do("listAppSchedules", app="timed"))["items"]:
        await shop.do("installApp", slug="timed", background=True)
    for run in (await shop.do("searchAppRuns", app="timed", limit=1))["items"]:
        if not run["ended_at"]:
            await shop.do("cancelAppRun", app_run_id=run["app_run_id"])
    return "timed"


@_helper
async def app_run_id(values: Values) -> str:
    await values.shop.do(f"{await values.get('timed_app')}_start")
    return str((await values.shop.do("searchAppRuns", app="timed", limit=1))["items"][0]["app_run_id"])


@_helper
async def no_spare_webhook(values: Values) -> None:
    await _remove_all(values.shop, "listWebhooks", "deleteWebhook", "webhook_id", keep=await values.get("webhook_id"))


@_helper
async def no_invitation(values: Values) -> None:
    await _remove_all(values.shop, "listInvitations", "revokeInvitation", "invitation_id")


@_helper
async def no_task(values: Values) -> None:
    await _remove_all(values.shop, "listScheduledTasks", "removeScheduledTask", "schedule_id")


@_helper
async def no_bank_rule(values: Values) -> None:
    await _remove_all(values.shop, "listBankRules", "removeBankRule", "rule_id")


@_helper
async def failed_mail(values: Values) -> str:
    """There is no mail server to refuse it, so it is marked by hand."""
    await values.get("sendInvoice")
    invoice_id = UUID(str((await values.get("approveInvoice"))["invoice_id"]))
    async with values.shop.runtime.database.transaction(values.shop.workspace.id) as db:
        mail_id = await db.fetchval("UPDATE mails SET failed_at = now() WHERE record_id = $1 RETURNING id", invoice_id)
    return str(mail_id)


@_helper
async def no_search(values: Values) -> None:
    """The rest of an erasure is a job's work, which would run beside the rows that follow."""
    async with values.shop.runtime.database.transaction(values.shop.workspace.id) as db:
        await db.execute("DELETE FROM open_erasures")


@_helper
async def erased_contact(values: Values) -> str:
    await values.get("eraseContact")
    await values.get("no_search")
    return str((await values.get("createContact"))["contact_id"])


@_helper
async def deal_stages(values: Values) -> list[Any]:
    stages = (await values.shop.do("listSalesChoices"))["stages"]
    return [{name: stage[name] for name in ("stage_id", "name", "probability")} for stage in stages]


@_helper
async def oauth_connection(values: Values) -> str:
    asked = {name: value for name, value in parse_qsl(await values.get("authorisation")) if name in _APPROVED}
    return str((await values.shop.do("approveConnection", **asked))["connection_id"])


@_helper
async def script(values: Values) -> dict[str, Any]:
    return {"browser": {"authorization": f"Bearer {values.shop.token}"}}


@_helper
async def seen_draft(values: Values) -> str:
    return fingerprint(InvoiceView(**await values.shop.do("getInvoice", **await values.fill(WRITES["approveInvoice"]))))
