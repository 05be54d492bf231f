"""Reading a page's HTML."""

from lxml import etree

_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True)


def select(html, xpath):
    root = etree.fromstring(html.encode(errors="replace"), _PARSER) if html.strip() else None
    return [] if root is None else root.xpath(xpath)
