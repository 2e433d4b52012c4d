"""The one-click unsubscribe pages (RFC 8058).

An email provider posts here without cookies and must get no redirect, so the signed URL is the only
authentication. Scanners follow every link in an email, so a GET changes nothing.
"""

from flask import Blueprint, abort, render_template
from flask.typing import ResponseReturnValue

from triage.core.web.access import public
from triage.core.web.security import exempt_from_csrf
from triage.notifications.digests.models import Subscription
from triage.notifications.digests.subscriptions import set_subscribed, subscription_for_token

blueprint = Blueprint("unsubscribe", __name__, url_prefix="/unsubscribe")
exempt_from_csrf(blueprint)


@blueprint.get("/<token>")
@public
def ask(token: str) -> ResponseReturnValue:
    return _page(token)


@blueprint.post("/<token>")
@public
def unsubscribe(token: str) -> ResponseReturnValue:
    set_subscribed(_subscription(token), is_on=False)
    return _page(token)


@blueprint.post("/<token>/undo")
@public
def undo(token: str) -> ResponseReturnValue:
    set_subscribed(_subscription(token), is_on=True)
    return _page(token, is_undone=True)


def _subscription(token: str) -> Subscription:
    advice = "Use the link in your latest digest, or ask the team's coordinator."
    return subscription_for_token(token) or abort(410, advice)


def _page(token: str, *, is_undone: bool = False) -> str:
    return render_template(
        "notifications/digests/unsubscribe.html",
        subscription=_subscription(token),
        token=token,
        is_undone=is_undone,
    )
