"""Which of the workspace's bank accounts each account in the feed is."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..connector.questions import Questions
from ..link import Call
from .simplefin import AccountSet

_NOT_FETCHED = "Do not fetch it"


@dataclass(frozen=True)
class Links:
    # The workspace's account, by the key of the feed's.
    banks: dict[str, dict[str, Any]]
    problems: list[str]


async def link_accounts(call: Call, feed: AccountSet, questions: Questions) -> Links:
    """Only accounts in the same currency are offered, so a link ends if either side's currency changes."""
    banks = (await call.run("listBankAccounts"))["items"]
    linked: dict[str, dict[str, Any]] = {}
    for key, account in feed.accounts.items():
        # Points and miles are not money.
        if not re.fullmatch("[A-Z]{3}", currency := account.currency.upper()):
            continue
        fitting = {f"{bank['name']} ({bank['account']})": bank for bank in banks if bank["currency"] == currency}
        prompt = f"Which of your accounts is {account.label}? It holds {currency}, so only a {currency} account fits."
        if not fitting:
            prompt += " You have none. Add one under Bank, and connect again."
        choices: dict[str, dict[str, Any] | None] = fitting | {_NOT_FETCHED: None}
        if bank := questions.choose(f"account {key} {currency}", prompt, choices):
            linked[key] = bank
    shared = [code for code, count in Counter(bank["account"] for bank in linked.values()).items() if count > 1]
    problems = [
        f"{' and '.join(feed.accounts[key].label for key, bank in linked.items() if bank['account'] == code)} are "
        "linked to the same account, so neither is fetched. Review your answers."
        for code in shared
    ]
    return Links({key: bank for key, bank in linked.items() if bank["account"] not in shared}, problems)
