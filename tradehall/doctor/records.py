"""What the database says about the installation. Its schema must be this release's."""

from collections.abc import AsyncIterator
from datetime import timedelta

from services.tools.runtime import Runtime
from services.upkeep.keys import WrongKey, check_keys, keys_in_use
from tradehall.demo.opening import OWNER as DEMO_OWNER
from tradehall.doctor.findings import Finding, problem, warning

_LATE = timedelta(minutes=5)
_BACKUP_WITHIN = timedelta(days=2)
_STATE = """
    SELECT q.*, now() - oldest_unsealed_entry() AS unsealed_for,
           now() - (SELECT max(taken_at) FROM backups) AS backup_age,
           EXISTS (SELECT FROM people WHERE is_operator AND email <> $1) AS has_operator,
           EXISTS (SELECT FROM workspaces_of((SELECT id FROM people WHERE email = $1))) AS has_demo
    FROM queue_depths() q"""


async def check_secret_keys(runtime: Runtime) -> AsyncIterator[Finding]:
    in_use = await keys_in_use(runtime)
    try:
        await check_keys(runtime, in_use)
    except WrongKey as wrong:
        yield problem("secret_key", "This machine does not have the installation's secret key.", str(wrong))
        return
    if set(in_use) & set(runtime.vault.ids[1:]):
        yield warning("old_keys", "Secrets are still sealed with an old key.", "Run `tradehall keys rewrap`.")
    elif runtime.vault.ids[1:]:
        yield warning(
            "old_keys",
            "A key that nothing is sealed with is still accepted.",
            "Once the change of key is over, unset TRADEHALL_OLD_SECRET_KEYS or run `tradehall keys forget`.",
        )


async def check_records(runtime: Runtime) -> AsyncIterator[Finding]:
    [state] = await runtime.database.fetch(_STATE, DEMO_OWNER)
    if (delay := timedelta(seconds=state["delay_seconds"])) > _LATE:
        found = f"Jobs are late: {state['due_jobs']} due, the oldest for {_in_words(delay)}."
        yield problem("job_backlog", found, "Run more job workers, and read their logs.")
    if state["failed_jobs"]:
        fix = "Mend the cause, which the logs give, and retry them at /operator/jobs."
        yield warning("failed_jobs", f"Jobs that have used up their attempts: {state['failed_jobs']}.", fix)
    if (state["unsealed_for"] or timedelta()) > _LATE:
        yield problem(
            "audit_backlog",
            f"Unsealed audit entries: {state['unsealed_entries']}, the oldest for {_in_words(state['unsealed_for'])}.",
            "See that a job worker runs. If its log names a workspace, run `tradehall check` on that one.",
        )
    if not state["has_operator"]:
        yield warning("operator", "Nobody can open the operator's pages.", "Run `tradehall operator add EMAIL`.")
    if state["has_demo"]:
        yield warning(
            "demo",
            "The demo business is here, and its password and token have been printed to the log.",
            "Serve without --demo, from a new database.",
        )
    if (age := state["backup_age"]) is None or age > _BACKUP_WITHIN:
        found = "No backup has been taken." if age is None else f"The last backup is {_in_words(age)} old."
        yield warning("backup", found, "Run `tradehall backup FILE` daily, unless Postgres is backed up another way.")


def _in_words(span: timedelta) -> str:
    return f"{span.days} days" if span.days > 1 else f"{span.total_seconds() / 60:.0f} minutes"
