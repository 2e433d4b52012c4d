"""The outbox channel for chat."""

import sqlalchemy as sa

from triage.core.db import db, transaction
from triage.core.outbox import store
from triage.core.outbox.loop import DeliveryReport, deliver_if_due
from triage.core.outbox.models import NOTHING_LEFT, Message, MessageState
from triage.core.settings import current_settings
from triage.notifications.chat import webhook
from triage.notifications.chat.posts import CHANNEL, ChatIntent, render_post
from triage.notifications.settings import ChatSettings


class ChatChannel:
    name = CHANNEL

    def already_sent(self, message: Message) -> bool:
        """Return False: a webhook cannot be queried."""
        return False

    def send(self, message: Message) -> None:
        if text := render_post(ChatIntent.model_validate(message.intent)):
            webhook.post(text, current_settings(ChatSettings))
        else:
            with transaction():
                store.finish(message, MessageState.SET_ASIDE, NOTHING_LEFT)

    def after_refusal(self, message: Message) -> None:
        """Set the post aside: posts are independent, so it must not block the next one."""
        store.finish(message, MessageState.SET_ASIDE, message.reason)


def send_due_posts() -> DeliveryReport | None:
    return deliver_if_due(ChatChannel())


def last_post_error() -> str:
    """Return the error of the last attempted post, or "" if it arrived or there was none."""
    query = sa.select(Message.reason).where(
        Message.channel == CHANNEL, Message.attempts > 0, Message.reason != NOTHING_LEFT
    )
    return db.session.scalar(query.order_by(Message.id.desc()).limit(1)) or ""
