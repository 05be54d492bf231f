"""An app's free trial. A workspace has one for each app, ever, and its end never moves."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from services.base import clock
from services.base.dates import show_day
from services.billing.amounts import show_credits
from services.billing.app_names import app_name
from services.billing.people import mail_about_app
from services.db.transaction import Transaction
from services.identity.caller import Tenant

# A shorter trial is reminded of halfway through.
NOTICE = timedelta(days=3)


async def start_trial(db: Transaction, app: str, days: int) -> None:
    """Does nothing if the workspace has had this app's trial."""
    length = timedelta(days=days)
    ends_at = clock.now() + length
    await db.execute(
        "INSERT INTO app_trials (workspace_id, app, ends_at, remind_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        db.workspace_id,
        app,
        ends_at,
        ends_at - min(NOTICE, length / 2),
    )


async def trial_end(db: Transaction, app: str) -> datetime | None:
    """It may be past. None if the workspace has not had the trial."""
    ends_at: datetime | None = await db.fetchval("SELECT ends_at FROM app_trials WHERE app = $1", app)
    return ends_at


async def remind_of_trials(db: Transaction, workspace: Tenant) -> None:
    """An app that is uninstalled keeps its reminder, in case it comes back in time."""
    now = clock.now()
    due = await db.fetch(
        """UPDATE app_trials t SET remind_at = NULL
           WHERE remind_at <= $1 AND (ends_at <= $1 OR app IN (SELECT app FROM installations))
           RETURNING app, ends_at, (SELECT millicredits FROM monthly_prices p WHERE p.app = t.app),
                     (SELECT millicredits FROM usage_caps c WHERE c.app = t.app)""",
        now,
    )
    for app, ends_at, monthly, cap in due:
        if ends_at <= now:
            continue
        name, end = await app_name(db, app), ends_at.astimezone(ZoneInfo(workspace.timezone))
        sentences = [
            f"The free trial of the app {name} ends on {show_day(end.date())} at {end:%H:%M} ({workspace.timezone}).",
            "From then its prices apply.",
            f"Its monthly price of {show_credits(monthly)} is first charged then." if monthly else "",
            f"It can charge up to {show_credits(cap)} a month for usage." if cap else "",
            "To pay nothing, uninstall it before then.",
        ]
        subject = f"the free trial of {name} ends on {show_day(end.date())}"
        await mail_about_app(db, workspace, app, subject, " ".join(filter(None, sentences)))
