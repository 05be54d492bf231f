"""A priced call's cost inside `structuredContent`, because some MCP clients show a model nothing else."""

from services.base.jsonio import dumps
from services.tools.call import Outcome
from services.tools.schema import Schema

# The same key as in `_meta`. An app's own result may not have it.
COST = "tradehall/credits"
USAGE_COST = "tradehall/usage_credits"
_COST_SCHEMA = {"type": "number", "description": "What this call cost, in credits. Tradehall adds it over MCP."}


def allowing_cost(schema: Schema) -> Schema:
    return allowing(schema, COST, _COST_SCHEMA)


def allowing(schema: Schema, key: str, inner: Schema) -> Schema:
    """Clients check a result against the listed schema, and an app's may forbid other properties or limit them."""
    wider = schema | {"properties": schema.get("properties", {}) | {key: inner}}
    if "maxProperties" in schema:
        wider["maxProperties"] += 1
    wider.pop("const", None)
    return wider


def with_cost(body: bytes, outcome: Outcome) -> bytes:
    """`body` is a JSON object, and stays as it is if the call cost nothing."""
    if not (credits := outcome.meta.get(COST)):
        return body
    return body[:-1] + b"," * (body != b"{}") + dumps({COST: credits})[1:]
