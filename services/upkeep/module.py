from services.tools.module import Module, Schedule
from services.upkeep.expiry import expire_rows, expire_saved_mail

MODULE = Module(title="Upkeep", schedules=[Schedule(expire_rows, 600), Schedule(expire_saved_mail, 6 * 3600)])
