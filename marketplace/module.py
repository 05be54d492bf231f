from marketplace.calling.directory import app_caller, app_tools, installed_apps
from marketplace.calling.signing import SIGNING_KEYS
from marketplace.catalogue.app_secrets import APP_SECRETS
from marketplace.catalogue.failures import KEPT_DAYS
from marketplace.catalogue.statistics import count_app_calls
from marketplace.events import tools as events
from marketplace.events.delivery import WEBHOOK_SECRET, apps_are_still_to_be_told, deliver
from marketplace.executors import read_tool, run_tool
from marketplace.finder import find_tools
from marketplace.installing import own_events
from marketplace.installing import tools as installing
from marketplace.installing.lifecycle import follow_suspension
from marketplace.installing.settings import APP_SETTINGS
from marketplace.installing.subscriptions import DELIVERY_JOB, fan_out
from marketplace.publishing import notices
from marketplace.publishing.review import SUSPENSION_JOB
from services.base.vault import SealedColumn
from services.calls.steps import EVENT_JOB
from services.records.listings import Listing
from services.tools.module import Expiry, Module

MODULE = Module(
    title="Apps",
    tools=[
        find_tools,
        read_tool,
        run_tool,
        installing.list_apps,
        installing.examine_app,
        installing.install_app,
        installing.configure_app,
        installing.set_background_access,
        installing.upgrade_app,
        installing.roll_back_app,
        installing.uninstall_app,
        events.list_webhooks,
        events.create_webhook,
        events.update_webhook,
        events.replace_webhook_secret,
        events.delete_webhook,
        events.search_deliveries,
        events.redeliver_event,
    ],
    jobs={
        EVENT_JOB: fan_out,
        DELIVERY_JOB: deliver,
        SUSPENSION_JOB: follow_suspension,
        own_events.FOLLOWED_JOB: own_events.after_automatic_upgrade,
        notices.DEVELOPER_JOB: notices.tell_developer,
        notices.WORKSPACE_JOB: notices.tell_workspace,
    },
    sealed=[SIGNING_KEYS, APP_SECRETS, APP_SETTINGS, SealedColumn("webhooks", "sealed_secret", WEBHOOK_SECRET)],
    delays_deletion=apps_are_still_to_be_told,
    expiring=[
        Expiry("deliveries", "deliveries", "created_at", "30 days", "status <> 'pending'"),
        Expiry("failures of apps", "app_failures", "created_at", f"{KEPT_DAYS} days"),
        Expiry("retired keys for apps", "app_signing_keys", "retired_at", "1 day"),
    ],
    after_calls=count_app_calls,
    workspace_tools=app_tools,
    erase_contact=own_events.tell_of_erasure,
    after_revocation=own_events.after_revocation,
    app_caller=app_caller,
    installed_apps=installed_apps,
    exports=[Listing("apps", "listApps"), Listing("webhooks", "listWebhooks")],
)
