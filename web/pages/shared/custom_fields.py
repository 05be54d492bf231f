from services.records.types import RecordType
from web.pages.kit import WorkspacePage
from workspaces.records.tools.definitions import ListedField, list_custom_fields


async def fields_in_use(page: WorkspacePage, record_type: RecordType) -> list[ListedField]:
    """For `custom_fields` in a template that uses records/fields.html."""
    defined = await page.run(list_custom_fields, {"record_type": record_type.name})
    return [each for each in defined.items if not each.archived]
