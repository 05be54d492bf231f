"""What the settings alone show."""

import ipaddress
import os
from collections.abc import Iterator
from email.utils import parseaddr
from urllib.parse import urlsplit

from services.base.settings import Settings
from services.billing.settings import BillingSettings
from tradehall.doctor.findings import Finding, problem, warning


def check_settings(given: Settings) -> Iterator[Finding]:
    for check in (_addresses, _own_servers, _mail, _proxy, _metrics, _stripe):
        yield from check(given)


def is_local(host: str) -> bool:
    address = _ip(host)
    return address.is_loopback or address.is_unspecified if address else host.split(".")[-1] == "localhost"


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _addresses(given: Settings) -> Iterator[Finding]:
    named = {"url": given.url or "http://localhost", "workspace_url": given.workspace_url}
    for check, url in ((name, url) for name, url in named.items() if url):
        fix = f"Set TRADEHALL_{check.upper()} to the public https:// address, with a TLS proxy in front."
        if is_local(urlsplit(url).hostname or ""):
            yield problem(check, f"Links in mail and sign-in for agents lead to {url}, which others cannot reach.", fix)
        elif url.startswith("http:"):
            yield problem(check, f"{url} is plain HTTP, so passwords and tokens travel in the clear.", fix)
    if given.private_app_origins:
        yield warning(
            "private_app_origins",
            f"Any app or webhook may call {', '.join(given.private_app_origins)}.",
            "Unset TRADEHALL_PRIVATE_APP_ORIGINS, unless those are apps of your own.",
        )


def _own_servers(given: Settings) -> Iterator[Finding]:
    if not given.database_url:
        yield warning(
            "embedded_postgres",
            "Postgres is embedded, so there is no replica and no second machine.",
            "Restore a backup into an outside server, with TRADEHALL_DATABASE_URL and TRADEHALL_DATABASE_OWNER_URL.",
        )
    if not given.redis_url:
        yield warning(
            "embedded_valkey",
            "Valkey is embedded, so a second machine would count its own rate limits.",
            "Set TRADEHALL_REDIS_URL.",
        )
    if not given.secret_key:
        yield warning(
            "generated_key",
            "The secret key is a generated one, kept only in the data folder and in backups.",
            f"Copy it from {given.home / 'secrets.json'} to your secret store, and set TRADEHALL_SECRET_KEY.",
        )


def _mail(given: Settings) -> Iterator[Finding]:
    if not given.smtp_url:
        yield problem(
            "smtp",
            "No mail is delivered: not invoices, invitations or password resets.",
            "Set TRADEHALL_SMTP_URL, such as smtp://user:password@mail.example.com:587.",
        )
    _, at, domain = parseaddr(given.mail_from)[1].rpartition("@")
    if not at or "." not in domain or is_local(domain):
        yield problem(
            "mail_from",
            f"Mail is sent from {given.mail_from}, which other servers refuse.",
            "Set TRADEHALL_MAIL_FROM to an address that your mail server may send for.",
        )


def _proxy(given: Settings) -> Iterator[Finding]:
    trusted = os.environ.get("FORWARDED_ALLOW_IPS", "")
    fix = "Set FORWARDED_ALLOW_IPS to the proxy's address or network."
    if {"*", "0.0.0.0/0", "::/0"} & {part.strip() for part in trusted.split(",")}:
        yield warning("proxy", "Anyone's X-Forwarded-For is believed, which can evade the limits on signing in.", fix)
    elif not trusted and given.url.startswith("https:"):
        found = "Only a proxy on this machine is believed. Behind any other, all visitors share one sign-in limit."
        yield warning("proxy", found, fix)


def _metrics(given: Settings) -> Iterator[Finding]:
    host = given.metrics_address.rpartition(":")[0].strip("[]")
    address = _ip(host)
    fix = "Set TRADEHALL_METRICS_ADDRESS to a loopback or private address, or close its port to the outside."
    if not given.metrics_address:
        yield warning("metrics", "No metrics are served.", "Set TRADEHALL_METRICS_ADDRESS, such as 127.0.0.1:9464.")
    elif address and address.is_global:
        yield problem("metrics", f"Metrics are served without a password on the public address {host}.", fix)
    elif address.is_unspecified if address else host and not is_local(host):
        yield warning("metrics", f"Metrics are served without a password on {host}, which may be public.", fix)


def _stripe(_: Settings) -> Iterator[Finding]:
    billing = BillingSettings()
    if billing.sells and not billing.stripe_webhook_secret:
        yield problem(
            "stripe",
            "Stripe's events are refused, so payments, refunds and disputes are noticed late.",
            "Run `tradehall stripe setup`, and set the TRADEHALL_STRIPE_WEBHOOK_SECRET that it prints.",
        )
    if billing.stripe_webhook_secret and not billing.sells:
        yield problem("stripe", "Stripe has a webhook secret but no key.", "Set TRADEHALL_STRIPE_SECRET_KEY.")
    if billing.stripe_secret_key.startswith(("sk_test_", "rk_test_")):
        yield problem(
            "stripe_test_mode",
            "Stripe is in test mode, so anyone can buy credits with a test card.",
            "Set TRADEHALL_STRIPE_SECRET_KEY to a live key, and run `tradehall stripe setup` again.",
        )
    if billing.stripe_api_url:
        yield problem("stripe_api_url", "Payments go to a stand-in for Stripe.", "Unset TRADEHALL_STRIPE_API_URL.")
