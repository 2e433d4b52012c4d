"""The outbox channel for chat."""

import sqlalchemy as sa

from triage.config import current_settings
from triage.db import db, process_lock, transaction
from triage.notify.chat import webhook
from triage.notify.chat.posts import CHANNEL, ChatIntent, text_of
from triage.outbox import store
from triage.outbox.loop import DeliveryReport, deliver, next_in_line
from triage.outbox.models import NOTHING_LEFT, Message, MessageState


class ChatChannel:
    name = CHANNEL

    def already_sent(self, message: Message) -> bool:
        """A webhook cannot be asked."""
        return False

    def send(self, message: Message) -> None:
        if text := text_of(ChatIntent.model_validate(message.intent)):
            webhook.post(text, current_settings().chat)
        else:
            with transaction():
                store.finish(message, MessageState.SET_ASIDE, NOTHING_LEFT)

    def after_refusal(self, message: Message) -> None:
        """No post builds on another, so a refused one does not hold up the next."""
        store.finish(message, MessageState.SET_ASIDE, message.reason)


def send_due_posts() -> DeliveryReport | None:
    if not next_in_line(CHANNEL):
        return None
    with process_lock(CHANNEL, wait=False) as is_ours:
        return deliver(ChatChannel()) if is_ours else None


def last_problem() -> str:
    """What became of the last post that was tried; empty if it arrived, or there was none."""
    query = sa.select(Message.reason).where(
        Message.channel == CHANNEL, Message.attempts > 0, Message.reason != NOTHING_LEFT
    )
    return db.session.scalar(query.order_by(Message.id.desc()).limit(1)) or ""
