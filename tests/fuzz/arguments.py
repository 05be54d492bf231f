"""Arguments from a tool's schema: ordinary ones that name real records, and the same with edges put in."""

from datetime import timedelta

from tests.fuzz import edges
from tests.fuzz.files import bad_file, encoded, good_file
from tests.support.registry import example_of

# Never taken from an example, which names hosts and records that are not ours.
_ADDRESSES = ("url", "webhook_url", "client_id")
_ALWAYS_REAL = (*_ADDRESSES, "member", "slug", "app", "version")
# An example names these as a new workspace has them, so some of the time another is taken.
_IN_THE_CHART = ("account", "tax_type", "sales_tax_type", "from_account", "to_account")
_WORDS = ("Alder", "Brook", "Copse", "Delta", "Ember")


class Generator:
    def __init__(self, world, tool, cursors=None):
        self.world, self.dice, self.tool = world, world.dice, tool
        self.cursors = {} if cursors is None else cursors

    async def ordinary(self):
        """The tool's example with real records in it, or something that its schema allows."""
        schema = self.tool.input_schema
        if self.tool.app or self.dice.random() < 0.25:
            arguments = await self._make(schema, "")
        else:
            arguments = await self.made_real(example_of(self.tool))
        if "content_base64" in arguments:
            arguments["content_base64"] = encoded(good_file(self.dice, self.tool.name, arguments.get("type")))
        if "confirm" in schema["properties"] and self.dice.random() < 0.6:
            arguments["confirm"] = True
        if "limit" in schema["properties"] and self.dice.random() < 0.6:
            arguments["limit"] = 1
        # Waiting is the one thing that such a call may do at length.
        return arguments | ({"wait_seconds": 0} if "wait_seconds" in schema["properties"] else {})

    async def odd(self, arguments):
        for _ in range(self.dice.choice([1, 1, 1, 2, 3])):
            arguments = await self._change(self.tool.input_schema, "", arguments)
        return arguments

    async def made_real(self, value, name=""):
        if isinstance(value, dict):
            return {key: await self.made_real(inner, key) for key, inner in value.items()}
        if isinstance(value, list):
            return [await self.made_real(inner, name) for inner in value]
        named = name.endswith(("_id", "_ids")) or name in _ALWAYS_REAL or f"{self.tool.name}.{name}" in self.world.fixed
        named = named or (name in _IN_THE_CHART and self.dice.random() < 0.3)
        if named and not str(value).startswith("{{"):
            return await self._real(name) or value
        return value

    async def _real(self, name):
        values = await self.world.real(name, self.tool.name)
        # The newest half the time, so that what an odd call has just made is worked on.
        return values and self.dice.choice(self.dice.choice([values, values[-3:]]))

    async def _make(self, schema, name):
        dice = self.dice
        if "enum" in schema:
            return dice.choice(schema["enum"])
        match schema.get("type"):
            case "object":
                fields, required = schema.get("properties", {}), schema.get("required", ())
                chosen = [key for key in fields if key in required or (key != "cursor" and dice.random() < 0.25)]
                return {key: await self._make(fields[key], key) for key in chosen}
            case "array":
                return [await self._make(schema.get("items", {}), name) for _ in range(dice.randint(1, 2))]
            case "boolean":
                return dice.random() < 0.5
            case "integer" | "number":
                return max(schema.get("minimum", 0), dice.choice([1, 1, 2, 5]))
        if schema.get("format") in ("date", "date-time"):
            day = self.world.today - timedelta(days=dice.choice([0, 0, 3, 100, -20]))
            return f"{day}T12:00:00Z" if schema["format"] == "date-time" else str(day)
        word = edges.NIL if schema.get("format") == "uuid" else f"{dice.choice(_WORDS)}{dice.randrange(1000)}"
        return await self._real(name) or word

    async def _change(self, schema, name, value):
        """The value with one part, at any depth, added, left out or made an edge."""
        dice = self.dice
        if name and dice.random() < 0.03:
            return dice.choice(edges.WRONG_TYPES)
        if isinstance(value, dict):
            return await self._change_object(schema, value)
        if isinstance(value, list):
            if not value or dice.random() < 0.25:
                return dice.choice([[], value * 2, value * 2, value * 40, value[::-1]])
            at = dice.randrange(len(value))
            return [*value[:at], await self._change(schema.get("items", {}), name, value[at]), *value[at + 1 :]]
        return await self._edge(schema, name)

    async def _change_object(self, schema, value):
        dice, fields = self.dice, schema.get("properties")
        if not fields:
            key = dice.choice([*value, "A", "B", "limit", "date", dice.choice(edges.TEXTS)])
            return value | {key: edges.damaged(dice, self.world.today, value.get(key))}
        key = dice.choice([*fields, *(key for key in value if key in fields)])
        if key in value and dice.random() < 0.1:
            return {other: inner for other, inner in value.items() if other != key}
        if key.endswith("_base64"):
            good = good_file(dice, self.tool.name, value.get("kind"))
            return value | {key: encoded(bad_file(dice, self.world.today, good)) if dice.random() < 0.9 else "é="}
        if key not in value:
            value = value | {key: await self._make(fields[key], key)}
            if dice.random() < 0.3:
                return value
        return value | {key: await self._change(fields[key], key, value[key])}

    async def _edge(self, schema, name):
        dice, kind = self.dice, schema.get("format") or schema.get("type")
        bounds = [schema[key] for key in ("minimum", "maximum") if key in schema] * 4
        if name == "wait_seconds":
            return dice.choice([-1, 0, 10**6])
        if name == "cursor":
            return edges.cursor(dice, self.cursors.get(self.tool.name))
        if "enum" in schema or kind in ("boolean", "uuid"):
            return await self._make(schema, name) if dice.random() < 0.9 else edges.NIL
        if kind == "date":
            return edges.day(dice, self.world.today)
        by_kind = {"number": edges.NUMBERS, "integer": edges.INTEGERS, "date-time": edges.MOMENTS}
        by_name = dict.fromkeys(_ADDRESSES, edges.URLS) | {"email": edges.EMAILS, "to": edges.EMAILS}
        if particular := by_kind.get(kind) or (by_name | {"month": edges.MONTHS}).get(name):
            return dice.choice(particular + bounds)
        real = await self._real(name) if dice.random() < 0.5 else None
        text = dice.choice(edges.TEXTS)
        return real or (text[: schema.get("maxLength")] if dice.random() < 0.9 else text)
