import pytest

from services.base.refusals import Conflict
from services.billing.operator import grant_credits


async def test_a_workspace_that_was_closed_for_deletion_is_granted_nothing(business, runtime):
    await business.sql("UPDATE memberships SET removed_at = now()")
    with pytest.raises(Conflict, match="has been deleted"):
        await grant_credits(runtime.database, business.workspace, 1000)
    assert await business.sql("SELECT FROM credit_lots WHERE source = 'granted'") == []
