"""People who arrive at the front door, and the mail that they get."""

import email
import email.policy
import re
import secrets
from contextlib import asynccontextmanager

from services.calls.jobs import run_job
from services.db.database import PLATFORM
from services.identity.authenticate import find_workspace
from tests.support.browser import signed_in, submit
from tests.support.business import Business, Member, eventually, open_business
from tests.support.http_clients import http_client
from tradehall.enrol import enrol

PASSWORD = "lantern gravel oboe"


def new_address():
    return f"person-{secrets.token_hex(4)}@visitors.example"


@asynccontextmanager
async def stranger(server):
    """Each comes from an address of its own, as a proxy on this host reports it, so limits do not add up."""
    headers = {"X-Forwarded-For": "10.{}.{}.{}".format(*secrets.token_bytes(3))}
    async with http_client(base_url=server, headers=headers, follow_redirects=True) as client:
        yield client


async def mail_to(runtime, address):
    """Every message so far, oldest first, once the installation's own mail has gone out."""

    async def sent():
        async with runtime.database.transaction(PLATFORM) as db:
            jobs = await db.fetch("SELECT id FROM outbox WHERE payload::text LIKE $1", f"%{address}%")
        for job in jobs:
            await run_job(runtime, PLATFORM, job["id"])
        return not jobs

    await eventually(sent)
    saved = (path.read_bytes() for path in sorted((runtime.settings.home / "mail").glob("*.eml")))
    messages = (email.message_from_bytes(raw, policy=email.policy.default) for raw in saved if address.encode() in raw)
    return [message for message in messages if message["To"] == address]


async def last_link(runtime, address):
    return re.search(r"http\S+", (await mail_to(runtime, address))[-1].get_content())[0]


async def fill(client, path, fields=None, form=None):
    """Open a page and post its form."""
    page = await client.get(path)
    return await submit(client, page, form or page.url.path, fields)


async def ask_for_link(client, runtime, address, path="/reset"):
    await fill(client, path, {"email": address})
    return await last_link(runtime, address)


async def sign_up(client, runtime):
    address = new_address()
    await fill(client, await ask_for_link(client, runtime, address, "/sign-up"), {"name": "New", "password": PASSWORD})
    return address


async def sign_in(client, address, password=PASSWORD, path="/sign-in"):
    return await fill(client, path, {"email": address, "password": password})


async def is_signed_in(client):
    return (await client.get("/account")).url.path == "/account"


async def self_signed_up(runtime, name="Tradehall Security", founder=None):
    """A business whose owner made its workspace in the browser, as anyone can."""
    owner, slug = founder or (await open_business(runtime)).owner, f"new{secrets.token_hex(5)}"
    async with signed_in(owner) as client:
        await fill(client, f"{runtime.settings.url}/workspaces/new", {"name": name, "slug": slug, "country": "GB"})
    workspace = await find_workspace(runtime.database, runtime.settings, slug)
    token = await enrol(runtime, workspace, owner.email, "owner")
    return Business(runtime, workspace, Member(runtime, workspace, owner.email, token))
