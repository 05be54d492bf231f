"""The apps Shop orders and Bank feed, served from the tests' process beside a stand-in for their service."""

import importlib
import os
from contextlib import asynccontextmanager
from dataclasses import dataclass
from types import ModuleType
from unittest.mock import patch
from uuid import UUID

from marketplace.scheduling.queueing import queue_due_runs
from tests.support.apps import serving
from tests.support.business import Business, eventually
from tradehall.example_apps import add_example, module_of

ATTENTION = "needs_attention"
PUBLISHER = "examples@tradehall.example"


@dataclass
class Running:
    module: ModuleType
    origin: str
    environment: dict

    def rows_of(self, business):
        query = "SELECT value FROM records JOIN installations USING (installation) WHERE workspace = ?"
        return self.module.app.store.db.execute(query, [str(business.workspace.id)]).fetchall()


@asynccontextmanager
async def running_connector(runtime, slug, service, folder):
    """Once for each app, since a listed address cannot change. Set its `environment` while you use it."""
    environment = {"APP_DATA": str(folder / "data.sqlite"), "APP_SECRET_KEY": "k" * 32}
    with patch.dict(os.environ, environment | {"TRADEHALL_SERVER": runtime.settings.url}):
        module = importlib.import_module(f"{module_of(slug)}.__main__")
    asgi = module.server.streamable_http_app(stateless_http=True)
    async with serving(runtime, service.asgi) as service.origin, serving(runtime, asgi) as origin:
        secret = (await add_example(runtime, slug, origin, PUBLISHER))["events_secret"]
        yield Running(
            module, origin, environment | {"APP_EVENTS_SECRET": secret, "APP_PRIVATE_ORIGINS": service.origin}
        )


@dataclass
class Installed:
    business: Business
    slug: str
    job: str

    @property
    def owner(self):
        return self.business.owner.in_person

    def tool(self, name):
        return f"{self.slug.replace('-', '_')}_{name}"

    async def call(self, name, /, **arguments):
        return await self.owner.call(self.tool(name), **arguments)

    async def start(self, **arguments):
        return (await self.call(self.job, **arguments))["tradehall/run"]["app_run_id"]

    async def ended(self, run_id):
        # The server shares this process, so polling through its tools would slow the job down.
        query = "SELECT FROM app_runs WHERE id = $1 AND ended_at IS NOT NULL"
        await eventually(lambda: self.business.sql(query, UUID(run_id)))
        return await self.owner.call("getAppRun", app_run_id=run_id)

    async def run(self, status="succeeded", **arguments):
        """The job's last message."""
        run = await self.ended(await self.start(**arguments))
        assert run["status"] == status, (run["message"], await self.call("getStatus"))
        return run["message"]

    async def run_on_schedule(self):
        await self.business.sql("UPDATE app_schedules SET next_at = now() - interval '1 minute'")
        await queue_due_runs(self.business.runtime)
        await self.business.run_jobs()
        [run] = (await self.owner.call("searchAppRuns", limit=1))["items"]
        assert run["origin"] == "schedule"
        return await self.ended(run["app_run_id"])

    async def open_questions(self):
        return [each for each in (await self.call("getStatus"))["questions"] if each["answer"] is None]

    async def answer(self, answers):
        """By words of each prompt. Every open question must be among them."""
        given = [
            {"question": each["question"], "answer": answer}
            for each in (await self.call("getStatus"))["questions"]
            for words, answer in answers.items()
            if words in each["prompt"]
        ]
        assert len(given) == len(answers), await self.call("getStatus")
        assert (await self.call("answerQuestions", answers=given))["open_questions"] == []
