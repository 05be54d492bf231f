from services.apps.fields import AppFieldHooks
from services.records.tables import Loading, Role, TableRule
from services.tools.module import Module, Schedule
from workspaces.records.app_fields import erasure
from workspaces.records.app_fields.checks import app_values_fit_their_fields
from workspaces.records.app_fields.definitions import declare
from workspaces.records.app_fields.expiry import delete_expired_fields
from workspaces.records.app_fields.tools import get_app_fields, set_app_fields
from workspaces.records.schemas import MAX_APP_FIELDS

_FAULTS = {
    "apps have too many fields on one type of record": f"""
        SELECT true FROM app_fields WHERE retired_at IS NULL GROUP BY record_type HAVING count(*) > {MAX_APP_FIELDS}""",
    "an app's field has a choice that is not text": """
        SELECT true FROM app_fields WHERE array_ndims(choices) > 1 OR array_ndims(former_choices) > 1
           OR to_jsonb(choices) || to_jsonb(former_choices) @> 'null'""",
}

MODULE = Module(
    title="Apps' fields",
    tools=[set_app_fields, get_app_fields],
    hooks=[AppFieldHooks(declare)],
    checks=[app_values_fit_their_fields],
    schedules=[Schedule(delete_expired_fields, 3600)],
    erase_contact=erasure.erase_contact,
    text_searches=[erasure.MENTIONS],
    tables=[
        TableRule("app_fields", noun="app's field", named_by=("label",), loading=Loading(faults=_FAULTS)),
        TableRule("app_values", Role.DETAIL),
    ],
)
