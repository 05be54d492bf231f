"""The way to Stripe. Never hold a transaction open around it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

import structlog

from services.base.refusals import Conflict, Unavailable
from services.billing.settings import billing_settings

if TYPE_CHECKING:
    from stripe import HTTPXClient, RequestOptions, StripeClient, V1Services

log = structlog.get_logger()
PAGE_SECONDS = 8.0


def require_stripe() -> None:
    if not billing_settings().sells:
        raise Conflict(
            "This installation takes no payments, as TRADEHALL_STRIPE_SECRET_KEY is not set. Its operator grants "
            "credits, and no plan limits it."
        )


@lru_cache(maxsize=1)
def _http_client(_: asyncio.AbstractEventLoop) -> "HTTPXClient":
    """Kept for as long as its loop, since making one reads every trusted certificate while other calls wait."""
    import stripe

    return stripe.HTTPXClient(timeout=20)


@asynccontextmanager
async def open_client() -> AsyncIterator["StripeClient"]:
    """Stripe's own words go to the log and stay on as the cause: they are for the operator, not for a customer."""
    require_stripe()
    import stripe

    settings = billing_settings()
    try:
        yield stripe.StripeClient(
            settings.stripe_secret_key,
            base_addresses={"api": settings.stripe_api_url} if settings.stripe_api_url else None,
            max_network_retries=2,
            http_client=_http_client(asyncio.get_running_loop()),
        )
    except stripe.StripeError as error:
        log.warning("A request to Stripe failed", error=str(error))
        raise Unavailable("Stripe could not be reached, or refused the request. Try again shortly.") from error


@asynccontextmanager
async def open_stripe() -> AsyncIterator["V1Services"]:
    """Everything but connected accounts is in version 1 of the API."""
    async with open_client() as client:
        yield client.v1


@asynccontextmanager
async def page_deadline() -> AsyncIterator[None]:
    """One limit for all the requests and retries that a person waits for. Jobs can afford to wait longer."""
    try:
        async with asyncio.timeout(PAGE_SECONDS):
            yield
    except TimeoutError:
        log.warning("Stripe did not answer in time", seconds=PAGE_SECONDS)
        raise Unavailable("Stripe did not answer in time. Try again shortly.") from None


def hosted_origins() -> list[str]:
    """Where a page's forms may lead: Checkout, the portal and Connect's onboarding."""
    settings = billing_settings()
    return [settings.stripe_api_url or "https://*.stripe.com"] if settings.sells else []


def once(*parts: object) -> "RequestOptions":
    """The idempotency key that every write carries.

    Stripe replays a key's first answer for a day, even a refusal. So a write that may be tried again after a refusal
    needs a new key then, and one that is harmless to repeat takes a new key each time.
    """
    return {"idempotency_key": ":".join(["tradehall", *map(str, parts)])}
