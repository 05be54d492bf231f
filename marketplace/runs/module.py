from marketplace.runs import tools
from marketplace.runs.lifecycle import end_overdue_runs
from services.tools.free_text import free_text_search
from services.tools.module import Expiry, Module, Schedule

MODULE = Module(
    title="Apps' jobs",
    tools=[tools.report_progress, tools.finish_job, tools.get_app_run, tools.search_app_runs, tools.cancel_app_run],
    schedules=[Schedule(end_overdue_runs, 5)],
    expiring=[Expiry("runs of apps", "app_runs", "ended_at", "90 days")],
    text_searches=[free_text_search("app_runs", "message", "reason")],
)
