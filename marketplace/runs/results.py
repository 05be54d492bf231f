"""Telling a job's caller that it goes on. It is in the structured result too, since some clients show nothing else."""

from dataclasses import replace
from typing import Any
from uuid import UUID

import pydantic_core

from marketplace.runs.models import AppRun, Status
from services.identity.caller import Tenant
from services.tools.call import Outcome
from services.tools.schema import Schema

RUN = "tradehall/run"
RUN_SCHEMA: Schema = {
    "type": "object",
    "description": "The job that this call started, and how to follow it. Tradehall adds it.",
}


def page_of(workspace: Tenant, app: str, run_id: UUID) -> str:
    return f"{workspace.address}/apps/{app}/runs/{run_id}"


def with_run(result: dict[str, Any], workspace: Tenant, run: AppRun) -> dict[str, Any]:
    """The run is kept beside the app's own result, so that a repeat of the call is told of the same one."""
    follow = f'getAppRun({{"app_run_id": "{run.id}"}}), through readTool if it is not in your list'
    if run.status == Status.RUNNING:
        note = f"This goes on as a job, and is not done yet. Do not call it again. Follow it with {follow}."
    else:
        note = f"This ran as a job, which has ended: {run.status.replace('_', ' ')}. See {follow}."
    told = {
        "app_run_id": str(run.id),
        "status": str(run.status),
        "url": page_of(workspace, run.app, run.id),
        "note": note,
    }
    return result | {RUN: told}


def told_of_run(outcome: Outcome, told: dict[str, str]) -> Outcome:
    outcome.meta[RUN] = told
    outcome.content = [*(outcome.content or ()), {"type": "text", "text": told["note"]}]
    if outcome.body:
        outcome.body = pydantic_core.to_json(pydantic_core.from_json(outcome.body) | {RUN: told})
    return outcome


def apps_own(outcome: Outcome) -> Outcome:
    """Without what `told_of_run` added, for a page, which shows the run itself."""
    if RUN not in outcome.meta:
        return outcome
    body = outcome.body
    if body:
        body = pydantic_core.to_json({key: value for key, value in pydantic_core.from_json(body).items() if key != RUN})
    return replace(outcome, body=body, content=(outcome.content or [])[:-1])
