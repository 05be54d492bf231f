"""The exchange rate that a caller gives."""

from decimal import Decimal

from services.base.refusals import InvalidInput
from services.identity.caller import Tenant


def foreign_rate(workspace: Tenant, currency: str, rate: Decimal | None) -> Decimal | None:
    """None for the workspace's own currency, and for a rate that is not known yet."""
    if currency != workspace.currency:
        return rate
    if rate not in (None, 1):
        raise InvalidInput.at(
            "exchange_rate", f"This is in {currency}, the workspace's own currency. Leave the rate out."
        )
    return None


def required_rate(workspace: Tenant, currency: str, rate: Decimal | None) -> Decimal | None:
    """For what is booked at once. None only for the workspace's own currency: a missing rate is never taken as 1."""
    if rate is None and currency != workspace.currency:
        raise InvalidInput.at(
            "exchange_rate", f"Say how many {workspace.currency} one {currency} was worth on the day."
        )
    return foreign_rate(workspace, currency, rate)
