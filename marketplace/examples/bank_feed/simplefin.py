"""The SimpleFIN protocol: claiming a setup token, and reading accounts."""

import base64
import datetime as dt
import json
from decimal import Decimal
from typing import Annotated, Any

import httpx2
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from ..connector.outbound import Unreachable, read_url, request
from ..connector.text import one_line

Text = Annotated[str, BeforeValidator(lambda value: str(value or "")), AfterValidator(one_line)]
Amount = Annotated[Decimal, Field(gt=-(10**14), lt=10**14)]
# Seconds since 1970, up to the year 2200.
Timestamp = Annotated[int, Field(ge=0, le=7_258_118_400)]
# Servers limit the days in one request, and the specification does not say to what.
_SPAN = dt.timedelta(days=45)
_MOST_ERRORS = 10


class Transaction(BaseModel):
    id: Text
    posted: Timestamp
    amount: Amount
    description: Text = ""
    transacted_at: Timestamp | None = None
    pending: bool | None = False


class Organisation(BaseModel):
    domain: Text = ""
    name: Text = ""


class Account(BaseModel):
    org: Organisation
    id: Text
    name: Text
    # A code, or for points and miles a URL.
    currency: Text
    balance: Amount
    balance_date: Timestamp = Field(alias="balance-date")
    transactions: list[Transaction] = []

    @property
    def key(self) -> str:
        """An id is unique only within its bank."""
        return f"{self.org.domain or self.org.name} {self.id}"

    @property
    def label(self) -> str:
        return f"“{self.name}” at {self.org.name or self.org.domain}"


class AccountSet(BaseModel):
    errors: list[str] = []
    accounts: dict[str, Account] = {}


async def claim(setup_token: str) -> str:
    """The access URL. The token is spent by this, so store the result before doing anything else."""
    try:
        token = "".join(setup_token.split())
        address = base64.b64decode(token + "=" * (-len(token) % 4), altchars="-_", validate=True).decode()
    except ValueError:
        raise ToolError("This is not a SimpleFIN setup token. Copy all of it into the app's settings.") from None
    url = read_url(address, "What a setup token holds")
    response = await request("POST", url)
    if response.status_code == 403:
        raise ToolError(
            "This setup token has been used already, or does not exist. If you have not used it, someone else may be "
            f"reading your accounts, so disable it at {url.host}. Then put a new token in the app's settings."
        )
    if response.status_code != 200:
        raise Unreachable(f"{url.host} did not accept the setup token (HTTP {response.status_code}).")
    return response.content.decode(errors="replace").strip()


async def read_balances(access_url: str) -> AccountSet:
    return await _read(access_url, {"balances-only": 1})


async def read_transactions(access_url: str, since: dt.datetime) -> AccountSet:
    whole, now = AccountSet(), dt.datetime.now(dt.UTC)
    starts = [since + _SPAN * number for number in range(max((now - since) // _SPAN, 0) + 1)]
    missed: set[str] = set()
    for start in starts:
        end = {} if start == starts[-1] else {"end-date": int((start + _SPAN).timestamp())}
        part = await _read(access_url, {"start-date": int(start.timestamp())} | end)
        whole.errors = list(dict.fromkeys(whole.errors + part.errors))[:_MOST_ERRORS]
        missed |= set() if start == since else whole.accounts.keys() ^ part.accounts.keys()
        for key, account in part.accounts.items():
            account.transactions[:0] = whole.accounts[key].transactions if key in whole.accounts else []
            whole.accounts[key] = account
    whole.errors += [f"Only some days of {whole.accounts[key].label} were sent." for key in sorted(missed)]
    return whole


async def _read(access_url: str, query: dict[str, int]) -> AccountSet:
    root = read_url(access_url, "The address that the SimpleFIN server gave")
    url = root.copy_with(userinfo=b"", path=f"{root.path.rstrip('/')}/accounts").copy_merge_params(query)
    response = await request("GET", url, auth=(root.username, root.password))
    body = _body(response)
    errors = [one_line(str(error)) for error in _listed(body, "errors")[:_MOST_ERRORS]]
    said = f" It says: {' '.join(errors)}" if errors else ""
    if response.status_code == 403:
        raise ToolError(f"{url.host} has withdrawn the app's access. Put a new setup token in its settings.{said}")
    if response.status_code == 402:
        raise ToolError(f"{url.host} wants to be paid before it sends more.{said}")
    if response.status_code != 200 or "accounts" not in body:
        raise Unreachable(f"{url.host} did not answer as a SimpleFIN server does (HTTP {response.status_code}).{said}")
    accounts = {}
    for given in _listed(body, "accounts"):
        try:
            account = Account.model_validate(given)
            accounts[account.key] = account
        except ValidationError:
            name = one_line(str(given.get("name"))) if isinstance(given, dict) else "unnamed"
            errors.append(f"What was sent for the account “{name}” could not be read.")
    return AccountSet(errors=errors[:_MOST_ERRORS], accounts=accounts)


def _body(response: httpx2.Response) -> dict[str, Any]:
    try:
        body = json.loads(response.content, parse_float=Decimal)
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def _listed(body: dict[str, Any], name: str) -> list[Any]:
    return found if isinstance(found := body.get(name), list) else []
