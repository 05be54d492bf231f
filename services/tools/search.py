"""Ranking tools by a few words, with BM25 over their names, synonyms and descriptions."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from tantivy import Document, Filter, Index, Occur, Query, SchemaBuilder, TextAnalyzerBuilder, Tokenizer

from services.tools.definition import Tool

_FILLER = """a about all an and any are as at be by can could do does for from get give has have how i if in into is it
    its like me much must my need of on or our please so some that the their them then there these they this to tool us
    want was we what when which who will with would you your"""
# A verb means the same in every tool's name, so its synonyms are given once.
_VERBS = {
    "search": "list find show look up",
    "list": "search find show see",
    "get": "show read view see check look up run",
    "examine": "show read view see check look up",
    "create": "add new make",
    "add": "create new",
    "save": "add new create edit change update set up",
    "update": "edit change modify correct set",
    "set": "change",
    "delete": "remove",
    "remove": "delete",
}
_ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.regex(r"[\p{L}\p{N}]+(?:&\p{L})?"))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.custom_stopword(_FILLER.split()))
    .filter(Filter.stemmer("english"))
    .build()
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
# The stemmer would make "custom" of it.
_CUSTOMER = re.compile("customer", re.IGNORECASE)
# What a tool is for, and the rest of its description, which often names other tools' work.
_WEIGHTS = {"purpose": 1.0, "details": 0.2}
_SCHEMA = (
    SchemaBuilder()
    .add_unsigned_field("position", stored=True)
    .add_text_field("purpose", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("details", tokenizer_name="whitespace", index_option="freq")
    .build()
)


class _Stems(NamedTuple):
    name: tuple[str, ...]
    synonyms: tuple[str, ...]
    verbs: tuple[str, ...]
    summary: tuple[str, ...]
    details: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Ranking:
    tools: list[Tool]
    # The words of the query that no tool has.
    unknown: list[str]


def rank(tools: Sequence[Tool], query: str) -> Ranking:
    """Best first, without those that share no more than a verb or a stray word with the query."""
    stems = tuple(_stems_of(tool.name, tool.synonyms, tool.summary, tool.description) for tool in tools)
    index, known = _index(stems)
    meant = {word: _meant(word, known) for word in re.findall(r"[\w&]+", _spaced(query)) if _stem(word)}
    wanted = {stem for each in meant.values() for stem in each}
    terms = [
        (Occur.Should, Query.boost_query(Query.term_query(_SCHEMA, field, stem, "freq"), weight))
        for stem in wanted
        for field, weight in _WEIGHTS.items()
    ]
    searcher = index.searcher()
    hits = searcher.search(Query.boolean_query(terms), len(tools) + 1).hits
    order = sorted((-score, searcher.doc(address)["position"][0]) for score, address in hits)
    verbs = wanted.intersection(_stem(" ".join([*_VERBS, *_VERBS.values()])))
    subject = wanted if len(verbs) == len(meant) else wanted - verbs
    found = [tools[place] for _, place in order if _fits(stems[place], subject, len(meant) - len(verbs))]
    names = re.findall(r"[\w.-]+", query.casefold())
    named = [tool for tool in tools if tool.name.casefold() in names]
    return Ranking(list(dict.fromkeys(named + found)), [word for word, each in meant.items() if not each])


def _fits(stems: _Stems, subject: set[str], words: int) -> bool:
    if subject.intersection(stems.name + stems.synonyms):
        return True
    return 2 * len(subject.intersection(stems.summary + stems.details)) >= max(1, words)


def _meant(word: str, known: frozenset[str]) -> list[str]:
    """Its stems. A word that no tool has may be the start of one, or a slip of the pen."""
    if (stems := [stem for stem in _stem(word) if stem in known]) or len(word) < 5:
        return stems
    stem = _stem(word)[0]
    swapped = {stem[:at] + stem[at + 1] + stem[at] + stem[at + 2 :] for at in range(1, len(stem) - 1)}
    near = sorted(each for each in known if each.startswith(word.casefold()) or each in swapped)
    return near[:3] or difflib.get_close_matches(stem, known, n=1, cutoff=0.9)


def _spaced(name: str) -> str:
    return _HUMP.sub(" ", name).replace("_", " ")


def _stem(text: str) -> tuple[str, ...]:
    return tuple(_ANALYZER.analyze(_CUSTOMER.sub("client", text)))


@lru_cache(maxsize=4096)
def _stems_of(name: str, synonyms: str, summary: str, description: str) -> _Stems:
    words, details = _spaced(name), description.partition("\n\nExample: ")[0].removeprefix(summary)
    return _Stems(*map(_stem, (words, synonyms, _VERBS.get(words.partition(" ")[0], ""), summary, details)))


@lru_cache(maxsize=32)
def _index(tools: tuple[_Stems, ...]) -> tuple[Index, frozenset[str]]:
    """With every stem in it. Callers who have the same tools share one, whatever their workspace."""
    index = Index(_SCHEMA)
    index.config_reader(reload_policy="manual")
    writer = index.writer(heap_size=15_000_000, num_threads=1)
    for position, stems in enumerate(tools):
        # Repeating a word is how BM25 weighs it within one field.
        purpose = 3 * stems.name + 2 * stems.synonyms + stems.verbs + stems.summary
        document = Document(purpose=" ".join(purpose), details=" ".join(stems.details))
        document.add_unsigned("position", position)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    return index, frozenset(stem for stems in tools for field in stems for stem in field)
