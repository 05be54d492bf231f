from marketplace.connected_accounts.client_secrets import CLIENT_SECRETS
from marketplace.connected_accounts.revoking import REVOCATION_JOB, revoke_account, tokens_are_still_to_be_revoked
from marketplace.connected_accounts.sealing import ACCOUNT_TOKENS
from marketplace.connected_accounts.signing_in import SIGN_IN_SECRETS
from marketplace.connected_accounts.tools import connect_app_account, disconnect_app_account
from services.tools.module import Expiry, Module

MODULE = Module(
    title="Connected accounts",
    tools=[connect_app_account, disconnect_app_account],
    jobs={REVOCATION_JOB: revoke_account},
    sealed=[ACCOUNT_TOKENS, SIGN_IN_SECRETS, CLIENT_SECRETS],
    delays_deletion=tokens_are_still_to_be_revoked,
    expiring=[Expiry("unfinished sign-ins to apps' providers", "account_sign_ins", "expires_at")],
)
