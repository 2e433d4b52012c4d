"""Two guarantees for every form: a double submit acts once, and typed text is not lost.

A template needs only `csrf()` or `hidden(form)` from `core/forms.html`, and a view nothing.
"""

from flask import Flask

from triage.core.web.submissions import keys, repeats, unsent


def init_submissions(app: Flask) -> None:
    """Call this after the sign-in and CSRF checks are set up, so that those run first."""
    app.add_template_global(keys.requested_url)
    app.add_template_global(unsent.unsent_forms)
    app.add_template_global(unsent.text_without_form)
    app.register_blueprint(unsent.blueprint)
    app.before_request(unsent.keep_other_forms)
    app.before_request(repeats.claim_or_replay)
    app.after_request(repeats.store_answer)
