"""What a contact is known by, now and formerly, and which of that can be taken to mean them."""

import re
from collections.abc import Iterable, Sequence

from services.audit.mentions import Mentions, is_one_word
from services.base.jsonio import loads
from services.db.transaction import Transaction
from workspaces.contacts.entries import MOST_ENTRIES
from workspaces.contacts.models import Contact

ERASED_NAME = "Erased contact"
# Of each kind, the latest first. Each one makes the pattern longer.
_MOST = 25 + MOST_ENTRIES
_OTHERS = "contacts WHERE NOT archived AND id <> ALL ($2)"
# Someone may work for two contacts.
_THEIR_PEOPLE = f"(SELECT jsonb_array_elements(people) AS p FROM {_OTHERS} AND people IS NOT NULL) others"
_bare = "lower(translate({}, ' +()./-', ''))".format
# For each field, a condition that someone else, or the business itself, goes by the value `v`.
# Only a name has an index to use.
_SHARED = {
    "name": f"""EXISTS (SELECT FROM {_OTHERS} AND folded_name = fold(v))
        OR fold(v) IN (SELECT fold(p ->> 'name') FROM {_THEIR_PEOPLE})
        OR fold(v) = (SELECT fold(name) FROM workspaces)""",
    "email": f"""lower(v) IN (
        SELECT lower(email) FROM {_OTHERS} AND email IS NOT NULL
        UNION ALL SELECT lower(p ->> 'email') FROM {_THEIR_PEOPLE} WHERE p ->> 'email' IS NOT NULL
        UNION ALL SELECT email FROM known_people WHERE removed_at IS NULL
        UNION ALL SELECT lower(email) FROM companies)""",
    "phone": f"""{_bare("v")} IN (
        SELECT {_bare("phone")} FROM {_OTHERS} AND phone IS NOT NULL
        UNION ALL SELECT {_bare("p ->> 'phone'")} FROM {_THEIR_PEOPLE} WHERE p ->> 'phone' IS NOT NULL
        UNION ALL SELECT {_bare("phone")} FROM companies)""",
    "bank_account": f"""{_bare("v")} IN (SELECT {_bare("bank_account")} FROM {_OTHERS} AND bank_account IS NOT NULL)
        OR EXISTS (SELECT FROM companies WHERE strpos({_bare("bank_details")}, {_bare("v")}) > 0)""",
}


async def mentions_of(db: Transaction, contacts: Sequence[Contact], *, doubtful: bool) -> Mentions:
    """Of one person's records. Call it before their changes are erased, since those hold the former details."""
    ids = [contact.id for contact in contacts]
    changes = await db.fetch(
        """SELECT (SELECT undo FROM audit_details WHERE id = call_id) FROM audit_links
           WHERE record_id = ANY ($1) AND event = 'contact.updated' ORDER BY call_id DESC""",
        ids,
    )
    steps = [step for (undo,) in changes for step in loads(undo or "[]") if step["tool"] == "updateContact"]
    versions = [contact.model_dump() for contact in contacts] + [step["arguments"] for step in steps]
    # Their people are erased with them, and so are the phone numbers at their addresses.
    versions += [entry for each in versions for part in ("people", "addresses") for entry in each.get(part) or ()]
    known = {}
    for field, is_shared in _SHARED.items():
        values = _distinct(version.get(field) for version in versions)
        if values and not doubtful:
            values = await db.fetchval(
                f"SELECT ARRAY(SELECT v FROM unnest($1::text[]) v WHERE NOT ({is_shared}))", values, ids
            )
        known[field] = values
    return Mentions(
        ids=ids,
        names=known["name"],
        names_in_text=[name for name in known["name"] if doubtful or not is_one_word(name)],
        emails=known["email"],
        phones=known["phone"],
        bank_accounts=known["bank_account"],
    )


def _distinct(values: Iterable[str | None]) -> list[str]:
    """A dash that stands for "none" is nobody's name or number."""
    return [value for value in dict.fromkeys(values) if value and value != ERASED_NAME and re.search(r"[^\W_]", value)][
        :_MOST
    ]
