"""The risk budget, and when the model learns by itself."""

from pydantic import Field, PositiveInt

from rejoinder.settings.section import Section

LEAST_BUDGET, MOST_BUDGET = 0.5, 25


class TrustSettings(Section):
    budget: float = Field(default=5, ge=LEAST_BUDGET, le=MOST_BUDGET, description="In a hundred.")
    audit_share: float = Field(default=0.1, ge=0, le=1, description="0 turns audits off.")


class ScheduleSettings(Section):
    train_under_serve: bool = False
    train_days: float = Field(default=7, ge=0, le=3_650)
    new_replies: PositiveInt = 50
    refit_minutes: float = Field(default=60, ge=0, le=525_600)
    new_verdicts: PositiveInt = 20
