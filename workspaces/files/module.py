from services.records.tables import TableRule, Treatment
from services.tools.module import Expiry, Module
from workspaces.files.downloads import download_file, get_download_link
from workspaces.files.file_arguments import taking_uploads
from workspaces.files.uploads import NOT_AWAITED, create_upload_link, erase_contact, upload_file

MODULE = Module(
    title="Uploads and downloads",
    tools=[create_upload_link, upload_file, get_download_link, download_file],
    extend_tools=taking_uploads,
    erase_contact=erase_contact,
    expiring=[
        Expiry("uploaded files", "uploaded_files", "expires_at", only_if=NOT_AWAITED),
        Expiry("download links", "download_links", "expires_at"),
    ],
    tables=[
        TableRule("uploaded_files", archive=Treatment.LEFT_OUT),
        TableRule("download_links", archive=Treatment.LEFT_OUT),
    ],
)
