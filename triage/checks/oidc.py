"""Checks the OpenID Connect provider, if one is configured."""

from collections.abc import Iterator

from triage.accounts.oidc import ProviderError, callback_address, try_provider
from triage.checks.finding import Finding, Level
from triage.config import current_settings


def check_oidc() -> Iterator[Finding]:
    issuer = current_settings().oidc.issuer
    if not issuer:
        return
    try:
        try_provider()
    except ProviderError as error:
        fix = "Correct oidc.issuer, client_id or client_secret."
        yield Finding("Single sign-on", Level.FAILED, str(error), fix)
    else:
        text = f"{issuer} answers. It must allow the redirect URL {callback_address()}"
        if "login.microsoftonline." in issuer:
            text += ", and send the optional ID token claims email and xms_edov."
        yield Finding("Single sign-on", Level.OK, text)
