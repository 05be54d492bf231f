import re
import time

import pyotp
import pytest

from tests.support.accounts import PASSWORD, ask_for_link, fill, is_signed_in, sign_in
from tests.support.browser import submit


@pytest.fixture
async def factor(address, browser):
    """The authenticator, the code that turned it on, and the recovery codes."""
    form = await browser.get("/account/two-step")
    totp = pyotp.TOTP(re.search(r"<pre>(\w+)</pre>", form.text)[1])
    fields = {"code": totp.now(), "current_password": PASSWORD}
    assert (await submit(browser, form, "/two-step", fields | {"code": "wrong"})).status_code == 422
    done = await submit(browser, form, "/two-step", fields)
    return totp, fields["code"], re.search(r"<pre>([^<]+)</pre>", done.text)[1].split()


async def test_the_password_alone_is_not_enough_and_a_code_works_once(address, factor, other):
    totp, used, _ = factor
    assert (await sign_in(other, address, path="/workspaces")).url.path == "/sign-in/code"
    assert not await is_signed_in(other)
    assert (await fill(other, "/sign-in/code", {"code": used})).status_code == 422
    arrived = await fill(other, "/sign-in/code?next=/workspaces", {"code": totp.at(time.time() + 30)})
    assert arrived.url.path == "/workspaces"


async def test_a_recovery_code_works_once(address, factor, other):
    code = factor[2][0]
    await sign_in(other, address)
    await fill(other, "/sign-in/code", {"code": f" {code.upper()} "})
    assert "9 left" in (await other.get("/account")).text
    other.cookies.clear()
    await sign_in(other, address)
    assert (await fill(other, "/sign-in/code", {"code": code})).status_code == 422


async def test_guessing_codes_is_throttled_even_with_the_password(address, factor, other):
    await sign_in(other, address)
    for _ in range(5):
        assert (await fill(other, "/sign-in/code", {"code": "guess"})).status_code == 422
    await sign_in(other, address)
    assert (await fill(other, "/sign-in/code", {"code": factor[2][0]})).status_code == 429


async def test_a_reset_needs_the_second_factor_and_voids_a_sign_in_left_half_done(
    address, factor, browser, other, runtime
):
    await sign_in(other, address)
    link = await ask_for_link(browser, runtime, address)
    assert (await fill(browser, link, {"password": "a different phrase"})).status_code == 422
    await fill(browser, link, {"password": "a different phrase", "code": factor[2][0]})
    assert await is_signed_in(browser)
    assert (await other.get("/sign-in/code")).url.path == "/sign-in"


async def test_new_recovery_codes_void_the_old_and_turning_off_needs_one(address, factor, browser, other):
    old = factor[2]
    renewed = await fill(browser, "/account", {"current_password": PASSWORD, "code": old[0]}, "/codes")
    new = re.search(r"<pre>([^<]+)</pre>", renewed.text)[1].split()
    assert (await fill(browser, "/account", {"current_password": PASSWORD, "code": old[1]}, "/off")).status_code == 422
    await fill(browser, "/account", {"current_password": PASSWORD, "code": new[0]}, "/off")
    await sign_in(other, address)
    assert await is_signed_in(other)


async def test_a_sign_in_left_half_done_does_not_open_the_addresss_next_account(
    address, factor, browser, other, runtime
):
    code_form = await sign_in(other, address)
    leaving = {"address": address, "current_password": PASSWORD, "code": factor[2][0]}
    assert "Your account is deleted" in (await fill(browser, "/account", leaving, "/account/delete")).text
    link = await ask_for_link(browser, runtime, address, "/sign-up")
    await fill(browser, link, {"name": "Successor", "password": PASSWORD + " anew"})
    await submit(other, code_form, "/sign-in/code", {"code": "000000"})
    assert (await is_signed_in(browser), await is_signed_in(other)) == (True, False)
