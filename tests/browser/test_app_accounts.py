from dataclasses import replace

from playwright.async_api import expect

from tests.support.apps import serving
from tests.support.browser import check_page, session_of
from tests.support.oauth import HOST_FORM, second_installation
from tests.support.oauth_provider import PostOffice


async def test_an_account_is_connected_from_a_workspace_on_its_own_host(runtime, browse, owner):
    """The provider passes the person on to a second host, which a form's redirect could not reach under our policy."""
    post = PostOffice()
    async with (
        serving(runtime, post.asgi) as post.origin,
        second_installation(runtime, HOST_FORM, private_app_origins=(post.origin,)) as hosted,
    ):
        post.consent_origin, site = post.origin.replace("127.0.0.1", "localhost"), hosted.settings.url
        slug = (await post.publish(hosted, email=owner.email))["slug"]
        tab, address = await browse(), hosted.settings.address_of(owner.workspace.slug)
        name, value, _ = await session_of(replace(owner, runtime=hosted))
        await tab.context.add_cookies([{"name": name, "value": value, "url": site}])
        await tab.goto(f"{site}/developers/apps/{slug}?view=account")
        await expect(tab.get_by_text(f"{site}/app-accounts/{slug}/callback")).to_be_visible()
        await check_page(tab, "developer-account")

        await tab.goto(f"{address}/apps/{slug}")
        await check_page(tab, "install-with-account")
        await tab.get_by_role("button", name="Agree and install").click()
        await tab.get_by_role("link", name="Allow").click()
        await expect(tab.get_by_text("Parcels is connected to Acme Post.")).to_be_visible()
        assert tab.url == f"{address}/apps/{slug}"
        await check_page(tab, "account-connected")

        post.grants[0].revoked = True
        await tab.goto(f"{address}/apps/{slug}/tools/{slug}_track")
        await tab.get_by_role("button", name="Run").click()
        await expect(tab.get_by_role("button", name="Reconnect Parcels")).to_be_visible()
        await check_page(tab, "account-lapsed-tool")
        await tab.goto(f"{address}/apps")
        await check_page(tab, "account-lapsed-list")
        await tab.get_by_role("button", name="Reconnect Parcels").click()
        await tab.get_by_role("link", name="Allow").click()

        await tab.get_by_role("button", name="Disconnect", exact=True).click()
        await tab.get_by_role("button", name="Disconnect now").click()
        await expect(tab.get_by_role("button", name="Connect Parcels")).to_be_visible()
        await check_page(tab, "account-not-connected")

        await tab.goto(f"{address}/contacts/{(await owner.call('createContact', name='Ann'))['contact_id']}")
        await expect(tab.get_by_role("button", name="Connect Parcels")).to_be_visible()
        await check_page(tab, "account-on-record")

        # With no content from the provider, the browser stays on the page that leads there.
        await tab.route(f"{post.origin}/**", lambda route: route.fulfill(status=204))
        async with tab.expect_response(lambda response: response.status == 204):
            await tab.get_by_role("button", name="Connect Parcels").click()
        await check_page(tab, "account-leaving")
