"""Checks the OpenID Connect provider, if one is configured."""

from collections.abc import Iterator

from triage.core.checks import CheckLevel, CheckResult
from triage.core.settings import current_settings
from triage.people.accounts.oidc import ProviderError, callback_url, try_provider
from triage.people.accounts.settings import OidcSettings


def check_oidc() -> Iterator[CheckResult]:
    issuer = current_settings(OidcSettings).issuer
    if not issuer:
        return
    try:
        try_provider()
    except ProviderError as error:
        fix = "Correct oidc.issuer, client_id or client_secret."
        yield CheckResult("Single sign-on", CheckLevel.FAILED, str(error), fix)
    else:
        text = f"{issuer} answers. It must allow the redirect URL {callback_url()}"
        if "login.microsoftonline." in issuer:
            text += ", and send the optional ID token claims email and xms_edov."
        yield CheckResult("Single sign-on", CheckLevel.OK, text)
