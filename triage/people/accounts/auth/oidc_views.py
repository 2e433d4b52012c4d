"""Single sign-on pages: the redirect to the OpenID Connect provider, and its callback."""

import logging

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from triage.core.settings import current_settings
from triage.core.web.access import public
from triage.lib.errors import InputError
from triage.people.accounts.access import start_session
from triage.people.accounts.auth import oidc
from triage.people.accounts.auth.views import redirect_within_site
from triage.people.accounts.settings import OidcSettings

log = logging.getLogger(__name__)
blueprint = Blueprint("oidc", __name__)

# The `next` URL is stored in a cookie, which browsers drop if it is too large.
_MAX_NEXT_BYTES = 2000


@blueprint.before_request
def require_oidc() -> None:
    if not current_settings(OidcSettings).is_on:
        abort(404)


@blueprint.get(oidc.START_PATH)
@public
def start() -> ResponseReturnValue:
    wanted = request.args.get("next", "")
    if len(wanted.encode()) > _MAX_NEXT_BYTES:
        wanted = wanted.partition("?")[0][:_MAX_NEXT_BYTES]
    return oidc.redirect_to_provider(wanted)


@blueprint.get(oidc.CALLBACK_PATH)
@public
def callback() -> ResponseReturnValue:
    start_session(oidc.authenticate_callback(), keep_forms=True)
    return redirect_within_site(oidc.page_after_sign_in())


@blueprint.errorhandler(InputError)
def refused(error: InputError) -> ResponseReturnValue:
    return _page("You are not signed in", str(error)), 403


@blueprint.errorhandler(oidc.ProviderError)
def unavailable(error: oidc.ProviderError) -> ResponseReturnValue:
    log.warning("Single sign-on failed. %s", error)
    advice = f"{error} If that lasts, tell whoever runs Perf Triage."
    return _page("Single sign-on is not working", advice), 503


def _page(title: str, advice: str) -> str:
    wanted = request.args.get("next") or oidc.page_after_sign_in() or None
    return render_template(
        "people/accounts/auth/oidc_failed.html", title=title, advice=advice, wanted=wanted
    )
