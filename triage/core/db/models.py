"""The table that describes this installation."""

from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from triage.core.db.base import Base


class Installation(Base):
    __tablename__ = "installation"

    id: Mapped[int] = mapped_column(primary_key=True)
    installed_at: Mapped[datetime]
    # The scheme's settings at the last pull.
    scheme: Mapped[dict[str, Any] | None]
