"""The `[review]`, `[impact]` and `[follow_up]` settings. docs/settings.md explains each key."""

from typing import Annotated

from pydantic import Field

from triage.lib.settings import AnyCase, Section


class ReviewSettings(Section):
    # By default, those that the scheme offers.
    priorities: tuple[Annotated[str, AnyCase], ...] = Field(
        (), min_length=1, validate_default=False
    )
    self_approval: bool = False


class ImpactSettings(Section):
    # The priority that each band of the score implies.
    high: str | None = Field(None, max_length=100)
    medium: str | None = Field(None, max_length=100)
    low: str | None = Field(None, max_length=100)
    none: str | None = Field(None, max_length=100)
    add_keywords: bool = True


class FollowUpSettings(Section):
    from_hour: int = Field(9, ge=0, le=23)
    remind_days: int = Field(1, ge=1, le=260)
    escalate_days: int = Field(5, ge=1, le=260)
    reassign: bool = False
    reassign_days: int = Field(5, ge=1, le=260)
    grace_days: int = Field(5, ge=0, le=260)
    warn_days: int = Field(14, ge=1, le=90)
    stalled_days: int = Field(28, ge=1, le=3650)
    unowned_days: int = Field(14, ge=1, le=3650)
