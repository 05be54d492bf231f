"""Billing's settings. Without a Stripe key nothing is sold, and no plan limits anything."""

from decimal import Decimal
from functools import cache
from typing import Literal

from pydantic import Field

from services.base.settings import FromEnvironment


class BillingSettings(FromEnvironment):
    stripe_secret_key: str = Field("", repr=False)
    stripe_webhook_secret: str = Field("", repr=False)
    # For a stand-in, which then serves the hosted pages too.
    stripe_api_url: str = ""
    # A credit is one cent, so only currencies with hundredths of about that size will do.
    billing_currency: Literal["USD", "EUR", "GBP", "CHF", "CAD", "AUD", "NZD", "SGD"] = "USD"
    billing_grace_days: int = Field(14, ge=0)
    developer_share_percent: Decimal = Field(Decimal(85), ge=0, le=100)
    payout_delay_days: int = Field(30, ge=0)
    payout_minimum_credits: int = Field(1000, ge=1)
    # The most that refunds of earnings that were paid out may leave a developer owing.
    refund_overdraft_credits: int = Field(10_000, ge=0)

    @property
    def sells(self) -> bool:
        return bool(self.stripe_secret_key)


@cache
def billing_settings() -> BillingSettings:
    return BillingSettings()
