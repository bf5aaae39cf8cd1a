"""Carrying what people corrected in a reading over to reviews that say much the same."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from index.tfidf import Floats
from rejoinder.reading import Correction, Finding
from rejoinder.reasons import SENSITIVE_KINDS
from rejoinder.records import Review

# Cosines. Opposites lie close together too, so a risk is far sooner added than taken away.
_ADDS_RISK = 0.75
_CHANGES_SUBJECTS = 0.8
_REMOVES_RISK = 0.92
# Nor is one taken from a review that looks so much riskier than the corrected one did.
_RISKIER = 0.15

Findings = tuple[Finding, ...]


class Meaning(NamedTuple):
    """What the heads alone make of a text."""

    vectors: Floats  # The whole's, and then each sentence's.
    risk_chances: Floats
    subjects: Findings
    risks: Findings


class Corrections:
    def __init__(self) -> None:
        self._exact: dict[tuple[str, str], Correction] = {}
        self._meanings: dict[str, Meaning] = {}
        self._by_app: dict[str, tuple[list[Correction], Floats]] = {}

    def replace(
        self, corrections: Sequence[Correction], read: Callable[[list[str]], list[Meaning]]
    ) -> None:
        """They are oldest first. Only the texts that are new are read."""
        self._exact = {(one.app_id, one.text): one for one in corrections if one.text}
        texts = {text for _, text in self._exact}
        new = list(texts - self._meanings.keys())
        self._meanings = {text: old for text, old in self._meanings.items() if text in texts}
        self._meanings |= zip(new, read(new), strict=False)
        by_app = defaultdict(list)
        for correction in reversed(self._exact.values()):
            if correction.text in self._meanings:
                by_app[correction.app_id].append(correction)
        self._by_app = {
            app_id: (of_app, np.array([self._meanings[one.text].vectors[0] for one in of_app]))
            for app_id, of_app in by_app.items()
        }

    def applied(self, review: Review, read: Meaning) -> tuple[Findings, Findings]:
        """The review's subjects and risks."""
        subjects, risks = _ids(read.subjects), set(_ids(read.risks))
        if exact := self._exact.get((review.app_id, review.full_text)):
            subjects, risks = exact.subjects, set(exact.risks)
        elif review.app_id in self._by_app:
            corrections, vectors = self._by_app[review.app_id]
            cosines = vectors @ read.vectors.T  # [correction, the whole and each sentence]
            nearest, closeness = corrections[int(cosines[:, 0].argmax())], cosines[:, 0].max()
            before = self._meanings[nearest.text]
            if closeness >= _CHANGES_SUBJECTS and nearest.subjects != _ids(before.subjects):
                subjects = nearest.subjects
            if closeness >= _REMOVES_RISK:
                gaps = zip(SENSITIVE_KINDS, read.risk_chances - before.risk_chances, strict=True)
                removed = set(_ids(before.risks)).difference(nearest.risks)
                risks -= {kind for kind, gap in gaps if kind in removed and gap <= _RISKIER}
            for row in np.flatnonzero(cosines.max(axis=1) >= _ADDS_RISK).tolist():
                risks.update(corrections[row].risks)
        gravest_first = [kind for kind in SENSITIVE_KINDS if kind in risks]
        return _findings(subjects, read.subjects), _findings(gravest_first, read.risks)


def _ids(findings: Findings) -> tuple[str, ...]:
    return tuple(finding.id for finding in findings)


def _findings(ids: Sequence[str], read: Findings) -> Findings:
    """Each with its sentence, if the heads found it too."""
    found = {finding.id: finding for finding in read}
    return tuple(found.get(id_) or Finding(id_) for id_ in ids)
