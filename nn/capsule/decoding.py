"""Writing reviews a sentence at a time, by beam search or by sampling."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from nn.capsule.data.batch import NO_ASPECT, Contexts
from nn.capsule.data.vocabulary import BREAK, PAD
from nn.capsule.network.base import ReviewModel, State
from nn.capsule.network.sentence_decoder import Memory

Draft = list[tuple[int, list[int]]]  # Each sentence's aspect and tokens.

_MAX_SENTENCES = 10
_MAX_SENTENCE_TOKENS = 40
_SAMPLED_AMONG = 40
_REPEATED = 0.3  # Scales the chance of a word, or a searched aspect, that the review already has.
_LAST_RESORT = 1e-12  # Not zero, which could leave a tiny vocabulary with nothing to write.
_COMMON_TOKENS = 15  # Ids are in order of frequency, and words like "the" may come again freely.


@dataclass(frozen=True)
class Search:
    """The longest aspect capsule, then the sentence with the best mean log-probability."""

    width: int = 4
    # Ending is the likeliest single choice almost at once, since going on is split among the
    # aspects. So a review ends when the chance of its having come so far falls below this.
    least_reach: float = 0.2

    def choose(self, chances: Tensor, planned: Tensor, reach: Tensor) -> tuple[Tensor, Tensor]:
        """The next aspect [batch], and whether the review goes on [batch]."""
        fresh = _scale(chances.clone(), planned, _REPEATED)
        return fresh[:, :-1].argmax(-1), reach >= self.least_reach

    def propose(self, probabilities: Tensor, written: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities and ids [batch, width] of the tokens to try next."""
        best = probabilities.topk(self.width)
        return best.values, best.indices


@dataclass(frozen=True)
class Sampling:
    """Aspects as often as the model expects them, and words from among the likeliest."""

    random: torch.Generator
    temperature: float
    width = 1

    def choose(self, chances: Tensor, planned: Tensor, reach: Tensor) -> tuple[Tensor, Tensor]:
        aspects = chances[:, :-1].multinomial(1, generator=self.random).squeeze(1)
        draws = torch.rand(len(chances), generator=self.random, device=chances.device)
        return aspects, draws >= chances[:, -1]

    def propose(self, probabilities: Tensor, written: Tensor) -> tuple[Tensor, Tensor]:
        # A briefly trained model stutters, and loops within a sentence.
        last = written[:, -1:]
        sentence = (written == BREAK).cumsum(1)
        follows_last = (written[:, :-1] == last) & (sentence[:, :-1] == sentence[:, -1:])
        again = torch.cat([written[:, 1:].where(follows_last, PAD), last], 1)
        _scale(probabilities, again, _LAST_RESORT)
        best = probabilities.topk(min(_SAMPLED_AMONG, probabilities.shape[1]))
        allowed = best.values > _LAST_RESORT  # Or a high temperature would bring repeats back.
        allowed[:, 0] = True
        weights = ((best.values * allowed).log() / self.temperature).softmax(-1)
        drawn = weights.multinomial(1, generator=self.random)
        return best.values.gather(1, drawn), best.indices.gather(1, drawn)


@torch.inference_mode()
def write(
    model: ReviewModel, contexts: Contexts, openings: Tensor, policy: Search | Sampling
) -> list[Draft]:
    """At least one sentence each. `openings` [batch] force the first aspect, unless `NO_ASPECT`."""
    memory, hidden = model.encode(contexts)
    nothing = openings.new_empty(len(openings), 0)
    state = State(hidden, nothing, nothing)
    drafts: list[Draft] = [[] for _ in openings]
    open_rows = torch.arange(len(openings), device=openings.device)
    reach = hidden.new_ones(len(openings))
    for number in range(_MAX_SENTENCES):
        chances, cues = model.plan(memory, state)
        if number:
            reach = reach * (1 - chances[:, -1])
        aspects, goes_on = policy.choose(chances, state.planned, reach)
        if not number:
            aspects = openings.where(openings != NO_ASPECT, aspects)
            goes_on = torch.ones_like(goes_on)
        if not len(kept := goes_on.nonzero().squeeze(1)):
            break
        open_rows, reach, aspects = open_rows[kept], reach[kept], aspects[kept]
        memory, state = memory.select(kept), state.select(kept)
        state = State(
            state.hidden,
            functional.pad(state.written, (0, 1), value=BREAK),
            torch.cat([state.planned, aspects.unsqueeze(1)], 1),
        )
        start = state.written.shape[1]
        state = _sentence(model, memory, state, cues[kept, aspects], policy)
        sentences = state.written[:, start:].tolist()
        for row, aspect, ids in zip(open_rows.tolist(), aspects.tolist(), sentences, strict=True):
            drafts[row].append((aspect, [id_ for id_ in ids if id_ != PAD]))
        state = state._replace(written=_packed_right(state.written))
    return drafts


def _sentence(
    model: ReviewModel, memory: Memory, state: State, cues: Tensor, policy: Search | Sampling
) -> State:
    """The state after each review's best next sentence. Sampling is a beam of one."""
    batch, width = len(cues), policy.width
    firsts = torch.arange(batch, device=cues.device) * width
    state = State(*(each.repeat_interleave(width, 0) for each in state))  # [batch × width, ...]
    scores = cues.new_full((batch * width,), -torch.inf).index_fill(0, firsts, 0)
    lengths = torch.zeros_like(scores)
    writing = scores.isfinite()
    for step in range(_MAX_SENTENCE_TOKENS):
        if not len(rows := writing.nonzero().squeeze(1)):
            break
        live, reviews = state.select(rows), rows // width
        probabilities, hidden = model.step(memory.select(reviews), live, cues[reviews])
        _discourage_repeats(probabilities, live.written)
        if not step:
            probabilities[:, BREAK] = 0
        likelihoods, proposed = policy.propose(probabilities, live.written)

        # A finished sentence stays in the beam as a single candidate, which adds nothing.
        totals = functional.pad(scores.unsqueeze(1), (0, width - 1), value=-torch.inf)
        totals[rows] = scores[rows, None] + likelihoods.log()
        tokens = torch.full_like(totals, BREAK, dtype=torch.long).index_copy(0, rows, proposed)
        lengths = lengths + writing
        ranking = totals / lengths.clamp(min=1).unsqueeze(1)
        best = (ranking.view(batch, -1).topk(width).indices + width * firsts.unsqueeze(1)).flatten()
        parents, chosen = best // width, tokens.flatten()[best]
        scores, lengths = totals.flatten()[best], lengths[parents]
        writing = (chosen != BREAK) & scores.isfinite()
        state = state._replace(hidden=state.hidden.index_copy(0, rows, hidden)).select(parents)
        added = chosen.where(writing, PAD).unsqueeze(1)
        state = state._replace(written=torch.cat([state.written, added], 1))
    return state.select(firsts)


def _discourage_repeats(probabilities: Tensor, written: Tensor) -> None:
    """Keeps three tokens from coming twice in a review, though a sentence may always end."""
    _scale(probabilities, written.where(written >= _COMMON_TOKENS, PAD), _REPEATED)
    if written.shape[1] > 2:
        same_start = (written[:, :-2] == written[:, -2:-1]) & (written[:, 1:-1] == written[:, -1:])
        repeats = written[:, 2:].where(same_start & (written[:, 2:] != BREAK), PAD)
        _scale(probabilities, repeats, _LAST_RESORT)


def _scale(probabilities: Tensor, ids: Tensor, factor: float) -> Tensor:
    """In place, and only once for an id that a row of `ids` holds twice."""
    return probabilities.scatter_(1, ids, probabilities.gather(1, ids) * factor)


def _packed_right(written: Tensor) -> Tensor:
    """The same rows with all their padding on the left, and no more of it than needed."""
    filled = written != PAD
    return written.gather(1, filled.byte().argsort(stable=True))[:, -int(filled.sum(1).max()) :]
