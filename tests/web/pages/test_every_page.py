"""What must hold of every feature's pages, whoever adds them."""

import html
import re

import pytest

from tests.support.books import approved, customer, untaxed
from tests.support.browser import signed_in
from web.pages.kit.templates import environment, icon

_INLINE = re.compile(r"""\sstyle=|<style|\son[a-z]+=["']|<script(?![^>]*(?:\ssrc=|type="application/json"))|hx-on""")
_CODE = re.compile(r"<pre.*?</pre>|<samp.*?</samp>|<[^>]*>", re.DOTALL)
# A tool's name, an amount with its currency's code, a date in digits, or an id.
_FOR_AGENTS = re.compile(
    r"\b(?:(?:get|search|create|approve)[A-Z]\w+|GBP [0-9]|20[0-9]{2}-[0-9]{2}-|[0-9a-f]{8}-[0-9a-f]{4}-)"
)


def test_every_template_compiles_and_keeps_to_the_policy():
    templates = environment()
    for name in templates.list_templates(["html"]):
        templates.get_template(name)
        source = templates.loader.get_source(templates, name)[0]
        assert not _INLINE.search(source), name
        for picture in re.findall(r"""(?:\bicon\(|picture=)["']([\w-]+)["']""", source):
            assert icon(picture)


@pytest.mark.parametrize("role", ["owner", "viewer", "sales", "warehouse", "billing_admin"])
async def test_a_role_is_shown_no_link_that_it_may_not_follow_and_nothing_meant_for_agents(server, new_business, role):
    business = await new_business(name="<b>x</b>")
    await approved(business.owner, untaxed(100), contact_id=await customer(business.owner, "<b>x</b>"))
    home = f"/w/{business.workspace.slug}"
    to_visit, seen = [home], set()
    async with signed_in(await business.member(role)) as client:
        while to_visit:
            page = await client.get(server + (path := to_visit.pop()))
            assert page.status_code == 200, path
            if not page.headers["content-type"].startswith("text/html"):
                continue
            assert "Your role cannot" not in page.text, path
            assert "<b>x" not in page.text, path
            if not path.startswith(f"{home}/activity/"):
                assert not _FOR_AGENTS.findall(_CODE.sub(" ", page.text)), path
            for link in map(html.unescape, re.findall(rf'<a [^>]*href="({home}[^"#]*)', page.text)):
                # One of each shape is enough: a list's filters and its rows lead to the same few templates.
                # Both formats of every export would also pass the limit on exports in a minute.
                if (shape := re.sub(r"[0-9a-f-]{36}|\.(csv|xlsx)|\?.*", "", link)) not in seen:
                    seen.add(shape)
                    to_visit.append(link)
    assert len(seen) > 3


async def test_a_role_whose_work_is_in_the_settings_has_them_in_its_sidebar(server, business):
    for role, listed in (("billing_admin", True), ("owner", False)):
        async with signed_in(await business.member(role)) as client:
            sidebar = (await client.get("/")).text.partition("</aside>")[0]
        assert ("/settings/billing" in sidebar) is listed


async def test_a_bank_account_leads_to_an_import_into_that_account(server, owner):
    async with signed_in(owner) as client:
        [link] = re.findall(r'href="([^"]*/settings/import[^"]*)', (await client.get("/bank/1000")).text)
        form = (await client.get(server + html.unescape(link))).text
    assert 'name="account" value="1000"' in form
    assert 'value="bank_statement" checked' in form
