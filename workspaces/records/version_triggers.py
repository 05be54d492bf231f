"""The triggers that keep `record_versions` and `record_changes`, written from the declarations of the record types."""

from collections.abc import Iterator, Sequence

from sqlmodel import SQLModel

from services.records.tables import TableRule
from services.records.types import RecordType
from services.tools.runtime import Declarations


def version_triggers(modules: Sequence[Declarations]) -> str:
    rules = {rule.name: rule for module in modules for rule in module.tables}
    by_table = {each.table: each for module in modules for each in module.record_types}
    triggers = [trigger for table in sorted(by_table) for trigger in _triggers(by_table[table], rules)]
    return "\n".join([*triggers, *(_on_deletion(each) for module in modules for each in module.record_types)])


def _triggers(record_type: RecordType, rules: dict[str, TableRule]) -> Iterator[str]:
    table = record_type.table
    rule = rules.get(table) or TableRule(table)
    computed = [column.name for column in SQLModel.metadata.tables[table].columns if column.computed is not None]
    background = ", ".join(f"'{name}'" for name in sorted({*record_type.background, *rule.running, *computed}))
    yield _trigger(table, "INSERT", "log_new_record()", "log_new")
    yield _trigger(table, "UPDATE", f"note_record_change({background})")
    if rule.lines:
        lines, column, _ = rule.lines
        running = rules[lines].running if lines in rules else ()
        own = ", ".join(
            f'"{each.name}"' for each in SQLModel.metadata.tables[lines].columns if each.name not in running
        )
        yield _trigger(lines, f"UPDATE OF {own}" if running else "UPDATE", f"note_part_change('{column}')")


def _on_deletion(kind: RecordType) -> str:
    # Not as a WHEN clause, which a restored backup would spell differently from what was installed.
    call = f"log_deleted_record('{kind.name}', $${kind.where}$$)"
    return _trigger(kind.table, "DELETE", call, f"log_deleted_{kind.name}")


def _trigger(table: str, event: str, call: str, name: str = "versions") -> str:
    return f"CREATE OR REPLACE TRIGGER {name} AFTER {event} ON {table} FOR EACH ROW EXECUTE FUNCTION {call};"
