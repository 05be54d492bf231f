"""A stand-in for a SimpleFIN server, built from the protocol's document. It has not been compared with a real one."""

import base64
import datetime as dt
import secrets
import time
from itertools import count

from starlette.applications import Starlette
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.routing import Route


def days_ago(days):
    return dt.datetime.now(dt.UTC).date() - dt.timedelta(days=days)


def noon_of(day):
    return int(dt.datetime.combine(day, dt.time(12), dt.UTC).timestamp())


class SimpleFin:
    origin = ""

    def __init__(self):
        routes = [Route("/simplefin/claim/{token}", self._claim, methods=["POST"])]
        self.asgi = Starlette(routes=[*routes, Route("/simplefin/accounts", self._accounts)])
        self.reset()

    def reset(self):
        self.accounts, self.errors, self.unclaimed, self.passwords, self.ids = [], [], set(), set(), count(12_394_832)
        self.claims, self.unpaid = 0, False
        # By default a server leaves pending transactions out unless they are asked for.
        self.always_sends_pending = False

    def setup_token(self):
        self.unclaimed.add(code := secrets.token_hex(8))
        return base64.b64encode(f"{self.origin}/simplefin/claim/{code}".encode()).decode()

    def add_account(self, name, currency="GBP", balance="0.00"):
        org = {"domain": "mybank.example", "name": "My Bank", "sfin-url": f"{self.origin}/simplefin"}
        account = {"org": org, "id": str(next(self.ids)), "name": name, "currency": currency, "balance": balance}
        self.accounts.append(account := account | {"balance-date": int(time.time()), "transactions": []})
        return account

    def post(self, account, days, amount, description, **more):
        line = {"id": str(next(self.ids)), "posted": noon_of(days_ago(days)), "amount": amount}
        account["transactions"].append(line := line | {"description": description} | more)
        return line

    def reissue_ids(self, account):
        for line in account["transactions"]:
            line["id"] = str(next(self.ids))

    async def _claim(self, request):
        self.claims += 1
        if (code := request.path_params["token"]) not in self.unclaimed:
            return PlainTextResponse("Forbidden", 403)
        self.unclaimed.remove(code)
        self.passwords.add(password := secrets.token_hex(12))
        return PlainTextResponse(self.origin.replace("//", f"//user123:{password}@") + "/simplefin")

    async def _accounts(self, request):
        given = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).decode()
        if given not in {f"user123:{password}" for password in self.passwords}:
            return PlainTextResponse("Forbidden", 403)
        if self.unpaid:
            return PlainTextResponse("Payment required", 402)
        query = request.query_params
        start, end = int(query.get("start-date", 0)), int(query.get("end-date", 2**40))
        with_pending = self.always_sends_pending or query.get("pending") == "1"

        def shown(account):
            if query.get("balances-only") == "1":
                return {key: value for key, value in account.items() if key != "transactions"}
            lines = [
                t for t in account["transactions"] if (with_pending if t.get("pending") else start <= t["posted"] < end)
            ]
            return account | {"transactions": sorted(lines, key=lambda line: line["posted"])}

        wanted = [each for each in self.accounts if each["id"] in (query.getlist("account") or [each["id"]])]
        return JSONResponse({"errors": self.errors, "accounts": [shown(account) for account in wanted]})
