"""Answering a repeat with its first result, which an earlier release may have written."""

from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from pydantic import ValidationError

from services.audit.record import write_entry
from services.base.jsonio import dumps, loads
from services.base.refusals import Conflict, Refusal
from services.calls.entries import replay_entry
from services.calls.idempotency import Earlier
from services.tools.call import Outcome
from services.tools.context import Context
from services.tools.fields import View
from services.tools.tool import CoreTool


async def replay(ctx: Context, tool: CoreTool[Any, Any], earlier: Earlier) -> Outcome:
    if (body := earlier.result) is None:
        raise Conflict(
            "This was already done, and its result has since been erased.",
            next_step=f"It was done by call {earlier.call_id}.",
        )
    first = loads(body)
    if (view := _if_complete(tool, first)) is None:
        # Clients check a result against today's schema, so the fields that are new since then must be there too.
        if (view := _with_nulls(tool, await _as_it_is_now(ctx, first) | first)) is None:
            raise Conflict(
                "This was already done, before an upgrade, and was not done again.",
                next_step=f"It was done by call {earlier.call_id}.",
                details={"result": first},
            )
        body = dumps(view.model_dump())
    await write_entry(ctx.db, replay_entry(ctx.call, earlier.call_id))
    return Outcome(ctx.call.id, body, view, meta={"tradehall/replay_of": earlier.call_id})


def _if_complete(tool: CoreTool[Any, View], result: dict[str, Any]) -> View | None:
    with suppress(ValidationError):
        view = tool.view.model_validate(result)
        if view.model_dump(exclude_unset=True) == view.model_dump():
            return view
    return None


async def _as_it_is_now(ctx: Context, result: dict[str, Any]) -> dict[str, Any]:
    """The record that a result is about, which the result's first field names."""
    for kind in ctx.runtime.record_types.values():
        reader = ctx.runtime.tools.get(kind.get_tool)
        if next(iter(result), None) == kind.id_argument and isinstance(reader, CoreTool):
            with suppress(Refusal):
                record: View = await reader.run(ctx, reader.args(**{kind.id_argument: result[kind.id_argument]}))
                return record.model_dump()
    return {}


def _with_nulls(tool: CoreTool[Any, View], result: dict[str, Any]) -> View | None:
    try:
        return tool.view.model_validate(result)
    except ValidationError as error:
        missing = [each["loc"] for each in error.errors() if each["type"] == "missing"]
    # Inside a union, an error's place is not a path in the result.
    with suppress(ValidationError, LookupError, TypeError):
        for *path, name in missing:
            holder: Any = reduce(getitem, path, result)  # type: ignore[arg-type]
            holder[name] = None
        return tool.view.model_validate(result)
    return None
