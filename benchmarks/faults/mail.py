"""An SMTP server that drops connections on demand."""

from collections.abc import Callable

from tests.support.mail import Mailbox


class FailingMailbox(Mailbox):
    """Drops the connection once for each callback, and then calls that callback."""

    def __init__(self) -> None:
        super().__init__()
        self.before_taking: list[Callable[[], None]] = []
        self.after_taking: list[Callable[[], None]] = []

    async def handle_RCPT(self, server, *arguments) -> str:  # noqa: N802
        if _drops_connection(server, self.before_taking):
            return "421 Going down"
        return await super().handle_RCPT(server, *arguments)

    async def handle_DATA(self, server, *arguments) -> str:  # noqa: N802
        reply = await super().handle_DATA(server, *arguments)
        _drops_connection(server, self.after_taking)
        return reply


def _drops_connection(server, planned: list[Callable[[], None]]) -> bool:
    if not planned:
        return False
    planned.pop()()
    server.transport.abort()
    return True
