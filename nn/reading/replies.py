"""Reading replies. A team repeats its sentences, so each is read once, and a model keeps them."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from index.encoder import Encoder
from index.encoder.files import WIDTH
from index.tfidf import Floats
from nn.reading.heads import OUTPUTS, Heads, ReplyAct
from rejoinder.text.slots import NAME
from rejoinder.text.tokens import sentences

# A sentence that the team has sent to many people gets the benefit of the doubt.
_MAYBE_PERSONAL, _SURELY_PERSONAL, _MANY = 0.3, 0.85, 5
_ACTS, _SUBJECTS = OUTPUTS["reply_acts"], OUTPUTS["subjects"]
_UNREAD = np.zeros(_ACTS + _SUBJECTS + WIDTH, np.float16)
_PERSONAL = list(ReplyAct).index(ReplyAct.PERSONAL)
_AT_A_TIME = 500


class ReadReplies(NamedTuple):
    """One row for each sentence of some replies."""

    counts: NDArray[np.intp]  # [reply]: how many of the rows are its own
    acts: Floats
    subjects: Floats  # What they lack of 1 is the chance that it suits any review.
    meanings: Floats

    def does(self, act: ReplyAct) -> Floats:
        """[reply]: the chance, by its likeliest sentence."""
        chances = self.acts[:, list(ReplyAct).index(act)]
        most: Floats = np.maximum.reduceat(chances, self.counts.cumsum() - self.counts)
        return most


class ReplyReader:
    FILE: ClassVar = "sentences.safetensors"  # In a model's folder.

    def __init__(self, encoder: Encoder | None) -> None:
        self.encoder = encoder
        self._rows: dict[int, NDArray[np.float16]] = {}  # By the sentence's hash.
        self._ahead: frozenset[int] = frozenset()

    def read(self, templates: Sequence[str]) -> ReadReplies:
        """With no encoder, a sentence that the model doesn't know does nothing."""
        each = list(map(_sentences, templates))
        self._learn({key: said for of_reply in each for key, said in of_reply})
        found = [self._rows.get(key, _UNREAD) for of_reply in each for key, _ in of_reply]
        rows = np.array(found, np.float32).reshape(-1, len(_UNREAD))
        columns = np.split(rows, [_ACTS, _ACTS + _SUBJECTS], axis=1)
        return ReadReplies(np.array(list(map(len, each)), np.intp), *columns)

    def personal(self, templates: Iterable[str], times_sent: Callable[[str], float]) -> set[str]:
        """Those with a sentence that is only true of their own customer."""
        each = {template: _sentences(template) for template in templates}
        distinct = dict(chain.from_iterable(each.values()))
        self._learn(distinct)
        found = {
            key
            for key, said in distinct.items()
            if (chance := float(self._rows.get(key, _UNREAD)[_PERSONAL])) >= _SURELY_PERSONAL
            or (chance >= _MAYBE_PERSONAL and times_sent(said) < _MANY)
        }
        return {template for template, said in each.items() if any(k in found for k, _ in said)}

    def tone(self, template: str) -> ReplyAct | None:
        """An apology or delight, if it has the one and not the other."""
        said = self.read([template])
        tones = [act for act in (ReplyAct.APOLOGY, ReplyAct.DELIGHT) if said.does(act)[0] >= 0.5]
        return tones[0] if len(tones) == 1 else None

    def knows(self, template: str) -> bool:
        return all(key in self._rows for key, _ in _sentences(template))

    def was_read_ahead(self, template: str) -> bool:
        """Unlike `knows`, it doesn't change as reviews are drafted."""
        return all(key in self._ahead for key, _ in _sentences(template))

    def read_ahead(self, templates: Iterable[str], deadline: float) -> None:
        """The commonest sentences first. Any that time leaves out is read when it is needed."""
        uses = Counter(sentence for template in templates for sentence in _sentences(template))
        commonest = [sentence for sentence, _ in uses.most_common()]
        for start in range(0, len(commonest), _AT_A_TIME):
            self._learn(dict(commonest[start : start + _AT_A_TIME]))
            if time.monotonic() > deadline:
                break
        self._ahead = frozenset(self._rows)

    def saved(self) -> bytes:
        rows = np.array(list(self._rows.values()), np.float16)
        hashes = np.array(list(self._rows), np.uint64)
        return safetensors.numpy.save(
            {"hashes": hashes, "rows": rows}, {"heads": Heads.shipped().checksum}
        )

    def load(self, file: Path) -> None:
        """What other heads read is read again."""
        with safetensors.safe_open(file, "numpy") as saved:
            if saved.metadata()["heads"] == Heads.shipped().checksum:
                hashes, rows = map(saved.get_tensor, ("hashes", "rows"))
                self._rows |= zip(hashes.tolist(), rows, strict=True)
        self._ahead = frozenset(self._rows)

    def _learn(self, wanted: dict[int, str]) -> None:
        new = {key: sentence for key, sentence in wanted.items() if key not in self._rows}
        if new and self.encoder:
            heads = Heads.shipped()
            pooled = heads.pool(self.encoder, list(new.values()))
            chances = heads.chances(pooled)
            parts = [chances.reply_acts, chances.reply_subjects[:, :-1], heads.meanings(pooled)]
            self._rows |= zip(new, np.hstack(parts, dtype=np.float16), strict=True)


def as_read(sentence: str) -> str:
    """What the encoder is given."""
    return " ".join(sentence.replace(NAME, "").split()).replace(" ,", ",")


@lru_cache(maxsize=100_000)
def _sentences(template: str) -> tuple[tuple[int, str], ...]:
    said = [as_read(sentence) for sentence in sentences(template) if sentence.strip()] or [""]
    return tuple(
        (int.from_bytes(hashlib.blake2b(one.encode(), digest_size=8).digest()), one) for one in said
    )
