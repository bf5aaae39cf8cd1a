"""Rebuilds the weights that match reviews to answers, in ten minutes on two cores.

    python -m benchmarks.answers.scorer

Run it whenever the encoder's tuned layer or the heads change.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.answers import cases
from benchmarks.answers.cases import AppCases, Case
from index.encoder import Encoder
from index.encoder.files import WIDTH, encoder_folder
from nn.answers.index import cues_of, read_texts, reply_of
from nn.answers.scoring import FLAGS, MOST_CUES, MOST_TOKENS, ROLES, SCORER_FILE, SIZE, UNMATCHED
from nn.reading.reader import Reader, ScoredReading
from nn.reading.word_stats import WordStats
from rejoinder.answers import Answer, AnswerKind
from rejoinder.reading import Act
from rejoinder.records import Review

Readings = Mapping[str, ScoredReading]

_LIKENESS = 17
_SIGNALS = _LIKENESS + 2 * ROLES + 2 * len(Act) + FLAGS + 6
_ROUNDS, _BATCH, _DROPOUT = 20, 64, 0.15
_NEAR_MISS_WEIGHT = 1.5


class Texts(NamedTuple):
    tokens: Tensor
    shares: Tensor
    roles: Tensor
    lengths: Tensor
    vectors: Tensor
    subjects: Tensor
    acts: Tensor
    flags: Tensor


class Network(nn.Module):
    """`nn.answers.scoring`, for training: every answer against every review at once."""

    def __init__(self, readings: Readings) -> None:
        super().__init__()
        self._readings = readings
        sample = torch.from_numpy(np.concatenate([r.tokens for r in [*readings.values()][::6]]))
        self.mean = sample.float().mean(0)
        _, spreads, axes = torch.linalg.svd(sample - self.mean, full_matrices=False)
        self.start = (axes.T / (spreads / spreads[20]).sqrt())[:, :SIZE]  # Half whitened.
        self.maps = nn.Parameter(torch.zeros(2, WIDTH, SIZE))
        self.weigher, self.weighed = nn.Linear(WIDTH, 64), nn.Linear(64, 2 + ROLES + FLAGS)
        self.hidden, self.output = nn.Linear(_SIGNALS, 32), nn.Linear(_SIGNALS + 32, 2)
        self.output.weight.data[0, :_LIKENESS], self.output.bias.data[:] = 0.35, -2

    def forward(self, answers: Sequence[Answer], given: Sequence[Review]) -> Tensor:
        """[answer, review, 2]"""
        counts = torch.tensor([len(cues_of(answer)) for answer in answers])
        reviews = self._read([review.full_text for review in given])
        cues = self._read([cue for answer in answers for cue in cues_of(answer)])
        by_cue, in_cue, in_review = _compared(cues, reviews)
        by_reply, in_reply, _ = _compared(self._read(list(map(reply_of, answers))), reviews)
        in_cues = _reduced(in_cue, "max", counts)
        in_any = torch.maximum(in_cues, in_reply)
        of_tokens = torch.stack([in_cues, in_any, in_any**4, (UNMATCHED - in_any).relu() * 3], -1)
        of_tokens = (of_tokens * reviews.shares[:, None]).transpose(0, 1)
        centres = functional.normalize(_reduced(cues.vectors, "sum", counts))
        likeness = [
            _reduced(by_cue, "mean", counts),
            _reduced(by_cue, "max", counts),
            by_reply,
            _reduced(of_tokens, "sum", reviews.lengths).transpose(0, 1),
            (centres @ reviews.vectors.T)[..., None],
        ]
        added = reviews.roles[:, None] * (1 - in_any.T[..., None])
        unsaid = _reduced(cues.roles[:, None] * (1 - in_review[..., None]), "max", cues.lengths)
        likeness += [
            _reduced(added, "max", reviews.lengths).transpose(0, 1),
            _reduced(unsaid, "mean", counts),
        ]
        mean_lengths = _reduced(cues.lengths.float(), "mean", counts)
        parts = [
            torch.cat(likeness, -1) * 5 - 1.5,
            reviews.acts[None],
            reviews.flags[None],
            (reviews.lengths.log() - 3)[None, :, None],
            torch.tensor([[[one.rating == 4, one.rating == 5] for one in given]]),
            _reduced(cues.acts, "mean", counts)[:, None],
            torch.stack([counts.clip(max=MOST_CUES).log() - 1, mean_lengths.log() - 2.5], 1)[
                :, None
            ],
            torch.tensor([[[one.kind is AnswerKind.INCIDENT]] for one in answers]),
        ]
        signals = torch.cat([part.expand(len(answers), len(given), -1) for part in parts], -1)
        return self.output(torch.cat([signals, 3 * self.hidden(signals).tanh()], -1))

    def _read(self, texts: Sequence[str]) -> Texts:
        readings = [self._readings[text] for text in texts]
        each = [reading.tokens[:MOST_TOKENS] for reading in readings]
        lengths = torch.tensor(list(map(len, each)))
        states = functional.dropout(torch.from_numpy(np.concatenate(each)) - self.mean, _DROPOUT)
        weighed = self.weighed(self.weigher(states).relu())
        shares = weighed[:, :2].exp()
        shares = shares / _reduced(shares, "sum", lengths).repeat_interleave(lengths, 0)
        token_map, whole_map = self.start + self.maps / 10
        return Texts(
            functional.normalize(states @ token_map),
            shares[:, 1],
            weighed[:, 2:-FLAGS].sigmoid(),
            lengths,
            functional.normalize(_reduced(states * shares[:, :1], "sum", lengths) @ whole_map),
            torch.from_numpy(np.sqrt([reading.subject_chances for reading in readings])),
            torch.tensor([list(reading.act_chances.values()) for reading in readings]),
            _reduced(weighed[:, -FLAGS:], "max", lengths),
        )

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        token_map, whole_map = self.start + self.maps / 10
        tensors = {"mean": self.mean, "token_map": token_map, "whole_map": whole_map}
        for name, layer in self.named_children():
            tensors |= {f"{name}_weights": layer.weight.T, f"{name}_bias": layer.bias}
        return {name: tensor.half().contiguous().numpy() for name, tensor in tensors.items()}


def _compared(texts: Texts, reviews: Texts) -> tuple[Tensor, Tensor, Tensor]:
    """[text, review, 4], and each token's nearest cosine: [text, token] and [token, review]."""
    cosines = texts.tokens @ reviews.tokens.T
    partners = _reduced(cosines, "max", texts.lengths)
    theirs = _reduced(cosines.T, "max", reviews.lengths).T
    by_text = [
        texts.vectors @ reviews.vectors.T,
        texts.subjects @ reviews.subjects.T / 3,
        _reduced((partners * reviews.shares).T, "sum", reviews.lengths).T,
        _reduced(theirs * texts.shares[:, None], "sum", texts.lengths),
    ]
    return torch.stack(by_text, -1), partners, theirs


def _reduced(rows: Tensor, how: str, lengths: Tensor) -> Tensor:
    return torch.segment_reduce(rows.contiguous(), how, lengths=lengths)


def _drawn(app: AppCases, rng: random.Random) -> tuple[list[Answer], list[Case]]:
    """Some answers are left out, so that their reviews teach what it is to have none."""
    count = len(app.answers)
    answers = [
        replace(one, examples=tuple(rng.sample(one.examples, rng.randint(2, len(one.examples)))))
        for one in rng.sample([*app.answers.values()], rng.randint(count - count // 3, count))
    ]
    return answers, rng.sample(app.cases, _BATCH)


def _as_an_incident(app: AppCases, rng: random.Random) -> AppCases:
    """One of a real app's commonest problems, with three examples and no rival."""
    id_ = rng.choice([id_ for case in app.cases for id_ in case.right])
    old = app.answers[id_]
    answer = replace(old, kind=AnswerKind.INCIDENT, examples=tuple(rng.sample(old.examples, 3)))
    about = [case for case in app.cases if id_ in case.right]
    return AppCases({id_: answer}, about + rng.sample(app.cases, 2 * _BATCH))


def _loss(odds: Tensor, answers: Sequence[Answer], batch: Sequence[Case]) -> Tensor:
    fits, was_tried = odds.permute(2, 1, 0)
    right = torch.tensor([[answer.id in case.right for answer in answers] for case in batch])
    tried = torch.tensor([float(case.kind == "tried") for case in batch])[:, None].expand_as(right)
    chances = functional.pad(fits, (0, 1)).log_softmax(1)
    wanted = torch.cat([right, ~right.any(1, keepdim=True)], 1)
    of_tried = functional.binary_cross_entropy_with_logits(
        was_tried[right], tried[right], reduction="sum"
    )
    weights = torch.tensor([_NEAR_MISS_WEIGHT if case.kind == "other" else 1.0 for case in batch])
    return (of_tried - chances.masked_fill(~wanted, -torch.inf).logsumexp(1) @ weights) / len(batch)


def trained(apps: Sequence[AppCases], readings: Readings) -> Network:
    torch.manual_seed(0)
    rng, network = random.Random(0), Network(readings)
    slow = [network.maps, *network.weigher.parameters(), *network.weighed.parameters()]
    quick = [*network.hidden.parameters(), *network.output.parameters()]
    optimizer = torch.optim.AdamW([{"params": slow}, {"params": quick}], weight_decay=0.05)
    real = [app for app in apps if app in cases.real().values()]
    outages = [app for app in apps if len(app.answers) == 1]
    order = [*apps, *outages, *outages] * _ROUNDS
    order += [_as_an_incident(app, rng) for app in real * _ROUNDS]
    rng.shuffle(order)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, [1e-3, 8e-3], len(order), pct_start=0.1
    )
    for app in track(order, "Training"):
        answers, batch = _drawn(app, rng)
        optimizer.zero_grad()
        _loss(network(answers, [case.review for case in batch]), answers, batch).backward()
        optimizer.step()
        schedule.step()
    return network


def rebuild(encoder: Encoder) -> None:
    apps = list(cases.for_training().values())
    texts = [case.review.full_text for app in apps for case in app.cases]
    texts += [t for app in apps for a in app.answers.values() for t in (*cues_of(a), reply_of(a))]
    readings = dict(read_texts(Reader(encoder, WordStats.blank()), texts))
    SCORER_FILE.write_bytes(safetensors.numpy.save(trained(apps, readings).arrays()))
    print(f"What {len(apps)} apps and {len(readings):,} texts teach is in {SCORER_FILE}.")


if __name__ == "__main__":
    rebuild(Encoder(encoder_folder(None)))
