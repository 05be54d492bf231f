from services.calls.approved import RUN_JOB, run_approved_job
from services.calls.backlog import drain_backlogs
from services.outbox.mail import MAIL_JOB, Mail, deliver
from services.tools.module import Job, Module, Schedule
from services.tools.runtime import Runtime


async def send_mail(runtime: Runtime, job: Job) -> None:
    await deliver(runtime.settings, Mail(**job.payload), job.id)


MODULE = Module(
    title="Calls",
    jobs={MAIL_JOB: send_mail, RUN_JOB: run_approved_job},
    schedules=[Schedule(drain_backlogs, 2)],
)
