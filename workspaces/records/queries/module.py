from services.tools.module import Module
from workspaces.records.queries.describing import describe_data
from workspaces.records.queries.report_tools import EXPORT, describe_report, run_report
from workspaces.records.queries.saved_reports import delete_report, list_saved_reports, save_report
from workspaces.records.queries.tools import query_data

MODULE = Module(
    title="Queries",
    tools=[describe_data, query_data, list_saved_reports, save_report, delete_report, describe_report, run_report],
    exports=[EXPORT],
)
