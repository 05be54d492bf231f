"""Mail about runs that keep failing or need a person: to those who manage the app, and to its developer."""

from uuid import UUID

from marketplace.catalogue.releases import Release, load_release
from marketplace.publishing.publishers import account_of_publisher
from marketplace.runs.lifecycle import FAILURES_TO_MAIL
from marketplace.runs.models import AppRun, Cause, Status
from marketplace.runs.results import page_of
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.identity.roles import emails_of_those_who_may
from services.outbox.mail import Mail, enqueue_mail
from services.tools.module import Job
from services.tools.runtime import Runtime


async def tell_of_run(runtime: Runtime, job: Job) -> None:
    async with runtime.database.transaction() as db:
        release = await load_release(db, job.payload["app"], job.payload["version"])
        # Read first, since a workspace sees only its own members.
        email = await account_of_publisher(db, release.publisher_id)
        await db.bind(job.workspace_id)
        # The job ends in the transaction that queues its mail, so a repeat of it sends nothing.
        first = await db.fetchval("DELETE FROM outbox WHERE id = $1 RETURNING true", job.id)
        if not first or (run := await db.get(AppRun, UUID(job.payload["run_id"]))) is None:
            return
        await _tell_workspace(db, await tenant_of(db, runtime.settings), release, run)
        # A lack of credits, for one, is not the developer's to know or to mend.
        if run.cause == Cause.APP:
            await _tell_developer(db, runtime.settings.url, email, release, run)


async def _tell_workspace(db: Transaction, workspace: Tenant, release: Release, run: AppRun) -> None:
    """Nothing that the app said in the run is in the mail, so it cannot talk the reader into anything."""
    name = release.manifest.name
    if run.status == Status.NEEDS_ATTENTION:
        news = "needs your attention"
        text = (
            f"“{run.title}” of the app {name} cannot finish its work without you.\n\n"
            f"See what it needs:\n{page_of(workspace, run.app, run.id)}\n\n"
            "You get no more mail about this until it has succeeded and then needs you again.\n"
        )
    else:
        news = "keeps failing"
        text = (
            f"“{run.title}” of the app {name} has failed {FAILURES_TO_MAIL} times in a row.\n\n"
            f"See why, and run it again or pause it:\n{workspace.address}/apps/{run.app}/runs\n\n"
            "You get no more mail about this until it has worked and then fails again.\n"
        )
    managers = await emails_of_those_who_may(db, [Permission.APPS_MANAGE])
    await enqueue_mail(db, Mail(managers, f"{workspace.name}: the app {name} {news}", text))


async def _tell_developer(db: Transaction, site: str, email: str, release: Release, run: AppRun) -> None:
    """An app that is down fails in every workspace at once, which is one piece of news."""
    # A deleted account's address is only a placeholder.
    if email.endswith(".invalid") or not await db.fetchval("SELECT claim_failure_notice($1)", run.id):
        return
    text = (
        f"The tool {run.tool} of {release.manifest.name} {run.version} has failed {FAILURES_TO_MAIL} times in a row "
        "for one installation. Its workspace has been told.\n\n"
        f"Other installations that fail within a day get no mail of their own. The failed runs are at:\n"
        f"{site}/developers/runs/{run.app}?view=failed\n"
    )
    await enqueue_mail(db, Mail([email], f"{release.manifest.name}: {run.tool} keeps failing", text))
