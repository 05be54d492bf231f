"""One's name, password and signed-in browsers."""

from uuid import UUID

from fastapi import APIRouter, Response

from marketplace.publishing.publishers import publisher_of
from services.accounts import second_factor
from services.accounts.passwords import MIN_LENGTH
from services.accounts.people import Account, account_of, rename
from services.accounts.sessions import end_other_sessions, end_session, sessions_of
from services.accounts.signing_in import change_password, confirm_identity
from services.billing.amounts import show_cents
from services.billing.earnings import unpaid_cents
from web.pages.account.disconnecting import disconnect
from web.pages.account.mailed_links import WithName
from web.pages.kit import PersonalPage

router = APIRouter(prefix="/account")
# In each list the first match wins: Edge also claims to be Chrome and Safari, and an iPhone to be a Mac.
_BROWSERS = {"Edg": "Edge", "OPR/": "Opera", "Firefox/": "Firefox", "Chrome/": "Chrome", "Safari/": "Safari"}
_SYSTEMS = ("iPhone", "iPad", "Android", "Windows", "Mac", "Linux")


@router.get("")
async def overview(page: PersonalPage) -> Response:
    sessions = await sessions_of(page.runtime.database, page.person.id)
    return page.render(
        "account/overview.html",
        account=await account_of(page.runtime.database, page.person.email),
        browsers=[dict(session, name=_browser_name(session["user_agent"])) for session in sessions],
        shortest=MIN_LENGTH,
        required_by=await second_factor.required_by(page.runtime, page.person.id),
        unpaid_earnings=await unpaid_earnings(page),
    )


async def unpaid_earnings(page: PersonalPage) -> str | None:
    """What the person has earned as a developer and has not been paid, as an amount to show."""
    async with page.runtime.database.transaction() as db:
        publisher = await publisher_of(db, page.person.id)
    cents = await unpaid_cents(page.runtime.database, publisher.id) if publisher else 0
    return show_cents(cents) if cents else None


@router.post("/name")
async def set_name(page: PersonalPage) -> Response:
    async def work() -> Response:
        await rename(page.runtime.database, page.person.id, page.read(WithName).name)
        return page.redirect("/account", "Your name is saved.")

    return await page.attempt(work(), lambda: overview(page))


@router.post("/password")
async def set_password(page: PersonalPage) -> Response:
    async def work() -> Response:
        await confirmed(page)
        await change_password(page.runtime, page.person, page.text("password"))
        await disconnect(
            page.runtime,
            page.person.id,
            agents=page.text("_disconnect") == "true",
            apps=page.text("_stop_apps") == "true",
        )
        return page.redirect("/account", "Your password is changed, and other browsers are signed out.")

    return await page.attempt(work(), lambda: overview(page))


@router.post("/browsers/others/sign-out")
async def sign_out_others(page: PersonalPage) -> Response:
    await end_other_sessions(page.runtime.database, page.person)
    return page.redirect("/account", "Every other browser is signed out.")


@router.post("/browsers/{session_id}/sign-out")
async def sign_out_one(page: PersonalPage, session_id: UUID) -> Response:
    await end_session(page.runtime.database, page.person.id, session_id)
    return page.redirect("/account", "That browser is signed out.")


async def confirmed(page: PersonalPage) -> Account:
    return await confirm_identity(page.runtime, page.person, page.text("current_password"), page.ip_address)


async def confirmed_twice(page: PersonalPage) -> Account:
    account = await confirmed(page)
    await second_factor.spend_code(page.runtime, account, page.text("code"))
    return account


def _browser_name(user_agent: str) -> str:
    browser = next((name for mark, name in _BROWSERS.items() if mark in user_agent), "A browser")
    system = next((name for name in _SYSTEMS if name in user_agent), None)
    return f"{browser} on {system}" if system else browser
