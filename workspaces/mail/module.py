from services.records.tables import NO_USE, Role, TableRule, Treatment
from services.tools.module import Module, Schedule
from workspaces.mail.abandoned import fail_abandoned_mail
from workspaces.mail.tools import dismiss_mail_failure, search_undelivered_mail

MODULE = Module(
    title="Mail",
    tools=[search_undelivered_mail, dismiss_mail_failure],
    schedules=[Schedule(fail_abandoned_mail, seconds=300)],
    tables=[
        TableRule(
            "mails",
            Role.RECORD,
            "email",
            lines=("mail_recipients", "mail_id", "Recipients"),
            hidden=("kind", "path", "permission", "sender_name", "logo_base64"),
            bound_if_set=("files",),
            use=NO_USE,
            archive=Treatment.FOR_REFERENCE,
        ),
        TableRule("mail_recipients", Role.DETAIL, bound_if_set=("is_copy",), archive=Treatment.FOR_REFERENCE),
        TableRule("mail_files", Role.DETAIL, archive=Treatment.LEFT_OUT),
        TableRule("mail_templates", Role.SETTING, "template for email", named_by=("type",)),
    ],
)
