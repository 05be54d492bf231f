from services.tools.module import Module
from workspaces.documents.tools import messages, templates

MODULE = Module(
    title="Mail to contacts",
    tools=[
        *(messages.send_message, messages.search_contact_mail, messages.list_mailable_files),
        *(templates.list_mail_templates, templates.preview_mail_template, templates.save_mail_template),
    ],
    jobs={messages.MESSAGE_MAIL.job: messages.mail_message},
)
