"""What a review is about and what is at stake. It is read once, and all that follows uses that."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files
from typing import NamedTuple

from rejoinder.reasons import SENSITIVE_KINDS, Reason


class Subject(NamedTuple):
    id: str
    name: str
    covers: str


_LISTED = files("rejoinder").joinpath("subjects.tsv").read_text("utf-8").splitlines()
SUBJECTS: Mapping[str, Subject] = {
    row["id"]: Subject(**row) for row in csv.DictReader(_LISTED, delimiter="\t")
}
MOST_SUBJECTS = 3
# These say that there is no subject, so none stands beside another.
NO_SUBJECTS = ("bare_praise", "bare_anger", "lukewarm", "unclear")
RISK_NAMES: Mapping[str, str] = {
    Reason.SAFETY: "Health or safety",
    Reason.LEGAL: "Legal action",
    Reason.SECURITY: "Fraud or a hacked account",
    Reason.PRIVACY: "Misuse of personal data",
    Reason.MONEY: "Money taken or lost",
}


class Act(StrEnum):
    """What the reviewer does, whatever the stars."""

    PRAISES = "praises"
    COMPLAINS = "complains"
    ASKS = "asks"
    WISHES = "wishes"
    SARCASTIC = "sarcastic"
    TRIED = "tried"  # A remedy, such as reinstalling.
    CONTACTED = "contacted"  # Support, to no avail.


class Finding(NamedTuple):
    """A subject or a risk, and its sentence: `review.full_text[start:end]`. It holds no text, so
    erasure needn't reach it. One that a person added has no sentence."""

    id: str
    start: int = 0
    end: int = 0


@dataclass(frozen=True)
class Reading:
    language: str
    subjects: tuple[Finding, ...] = ()  # The main one first.
    risks: tuple[Finding, ...] = ()  # Each is one of `SENSITIVE_KINDS`, gravest first.
    acts: frozenset[Act] = frozenset()

    @property
    def is_plain_praise(self) -> bool:
        return self.acts == {Act.PRAISES} and not self.risks

    @property
    def has_tried(self) -> bool:
        """What a stock reply would tell them to do."""
        return Act.TRIED in self.acts or Act.CONTACTED in self.acts


@dataclass(frozen=True)
class Correction:
    """A review's subjects and risks as a person gave them."""

    app_id: str
    text: str  # The review's `full_text`.
    subjects: tuple[str, ...]
    risks: tuple[Reason, ...]


def subject_name(id_: str) -> str:
    """A stored reading may have a subject that has since left the list."""
    return SUBJECTS[id_].name if id_ in SUBJECTS else id_


def risks_in(reading: Reading | None, reasons: Iterable[Reason] = ()) -> tuple[Reason, ...]:
    """Gravest first. A review that was held before reviews were read has them as reasons only."""
    found = {*reasons, *(risk.id for risk in (reading.risks if reading else ()))}
    return tuple(kind for kind in SENSITIVE_KINDS if kind in found)
