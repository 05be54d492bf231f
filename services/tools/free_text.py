"""Blanking the words that name an erased contact in a column of free text."""

from services.audit.mentions import Mentions
from services.db.transaction import Transaction
from services.tools.module import IdRange, TextSearch

_blanked = r"regexp_replace({}, $3, '\1[erased]\2', 'g')".format


def free_text_search(table: str, *columns: str) -> TextSearch:
    """Another record's note keeps all but the words that name them."""
    where = f"id >= $1 AND id < $2 AND ({' OR '.join(f'{text} ~ $3' for text in columns)})"
    # Two mentions in a row share the space between them, so one pass would leave the second.
    changes = ", ".join(f"{text} = {_blanked(_blanked(text))}" for text in columns)

    async def erase(db: Transaction, mentions: Mentions, stretch: IdRange) -> int:
        if await db.fetchval(f"SELECT true FROM {table} WHERE {where} LIMIT 1", *stretch, "|".join(mentions.marks)):
            for mark in mentions.marks:
                await db.execute(f"UPDATE {table} SET {changes} WHERE {where}", *stretch, mark)
        return 0

    return TextSearch(table, erase)
