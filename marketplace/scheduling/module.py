from marketplace.runs.lifecycle import ATTENTION_JOB, FAILURES_JOB
from marketplace.scheduling import tools
from marketplace.scheduling.notices import tell_of_run
from marketplace.scheduling.queueing import RUN_JOB, TIMEZONE_JOB, follow_timezone, queue_due_runs
from marketplace.scheduling.running import start_run
from services.tools.module import Module, Schedule

MODULE = Module(
    title="Apps' schedules",
    tools=[tools.list_app_schedules, tools.run_app_schedule, tools.pause_app_schedule],
    jobs={RUN_JOB: start_run, TIMEZONE_JOB: follow_timezone, FAILURES_JOB: tell_of_run, ATTENTION_JOB: tell_of_run},
    schedules=[Schedule(queue_due_runs, 1)],
)
