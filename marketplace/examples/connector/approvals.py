"""Calls back that Tradehall holds for a person. Once approved they run by themselves, so they are not sent again."""

from typing import Literal

from ..link import Call, Refused


async def approval_status(call: Call, approval_id: str | None) -> Literal["waiting", "rejected", "over"]:
    """Over means that it ran, failed or lapsed. Either way, the records now show what is left to do."""
    if approval_id is None:
        return "over"
    try:
        approval = await call.run("getApproval", approval_id=approval_id, fields=["status", "outcome", "lifted_by"])
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
        return "over"
    if approval["status"] == "rejected" and not approval.get("lifted_by"):
        return "rejected"
    return "waiting" if approval["status"] in ("pending", "approved") and not approval.get("outcome") else "over"
