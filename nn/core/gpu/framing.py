"""`Batch` and `CoRe.encode` for a batch of blocks. The host only queues the device's work."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nn.core.engine import EVIDENCE, Prompt
from nn.core.gpu.arrays import Ints, lengths_of, padded, upload
from nn.core.gpu.blocks import BLOCK, Row, bucket
from nn.core.gpu.encodings import Encodings
from nn.core.gpu.step import Frame
from nn.core.layers import MASKED
from nn.core.model import CoRe
from nn.core.vocabulary import END, MAX_TOKENS, PAD, START, UNKNOWN, AppVocabulary

_flat = chain.from_iterable
_NOTHING = Prompt((), (), (), ())
_FEW_BLOCKS = 8
_USUAL_REPLIES = 4


class Framed(NamedTuple):
    frame: Frame
    rows: Sequence[Row]
    seats: Ints  # Where each of `rows` is in the frame.
    tokens: Sequence[str]  # By id.
    likely_steps: int


def framed(core: CoRe, encodings: Encodings, blocks: Sequence[Sequence[Row]]) -> Framed:
    rows = list(_flat(blocks))
    spare = bucket(len(blocks)) - len(blocks)
    filled = np.arange(BLOCK) < lengths_of([*blocks, *[()] * spare])[:, None]
    seated = np.full(filled.size, _NOTHING, object)
    seated[filled.ravel()] = np.fromiter((row.prompt for row in rows), object)
    prompts: list[Prompt] = seated.tolist()
    apps = [block[0].app for block in chain(blocks, repeat(blocks[0], spare))]
    # A small batch's time goes on launching kernels, so all small ones may share a roomy shape.
    least = 128 if len(apps) <= _FEW_BLOCKS else 32

    encodings.add((app.description for app in apps), _flat(p.replies for p in prompts))
    spans, evidence = _retrieved(prompts, encodings)
    reply_width = bucket(int(spans[..., 1].max()), least)
    likely_steps = int(np.quantile(spans[filled.ravel(), 0, 1], 0.9))
    device = core.device
    reply_spans, reply_evidence = upload(spans, device), upload(evidence, device)
    reply_ids, replies = encodings.gather(reply_spans, reply_width)
    description_spans = np.array([encodings.descriptions[app.description] for app in apps])
    description_ids, description = encodings.gather(upload(description_spans, device), MAX_TOKENS)
    output_ids = upload(_outputs(apps, 16 * least), device)

    terms = upload(_reviews(prompts, apps[0]), device)
    review, summary = core.review_encoder(core.terms(terms), terms != PAD)
    margin = bucket(terms.shape[1], least) - terms.shape[1]
    attributes = upload(_attributes(prompts), device)
    hidden = core.first_hidden(
        summary, attributes, encodings.summaries(reply_spans), reply_evidence
    )

    of_app = torch.cat([output_ids, description_ids], 1).repeat_interleave(BLOCK, 0)
    candidates = torch.cat([of_app, reply_ids.flatten(1)], 1)
    sources = torch.stack([of_app[:, -MAX_TOKENS], reply_ids[:, 0, 0]], 1)
    frame = Frame(
        review=functional.pad(review.to(replies.dtype), (0, 0, 0, margin)),
        review_bias=_bias(functional.pad(terms, (0, margin)))[:, None],
        description=description,
        description_bias=_bias(description_ids)[:, None],
        replies=replies,
        replies_bias=_bias(reply_ids),
        evidence=core.weigh_evidence(reply_evidence),
        preceding=functional.pad(reply_ids[..., :-1], (1, 0), value=START),
        sources_bias=_bias(sources),
        can_copy=(sources != PAD).any(1, keepdim=True).float(),
        outputs=core.tokens(output_ids),
        outputs_bias=core.output_bias[output_ids].masked_fill(output_ids < END, MASKED)[:, None],
        candidates=candidates,
        landings=_first_places(candidates)[:, output_ids.shape[1] :].contiguous(),
        token=terms.new_full((len(prompts), 1), START),
        hidden=hidden,
        runs=hidden.new_zeros(*spans.shape[:2], 1 + reply_width),
        going=upload(filled.reshape(-1, 1).copy(), device),
        position=terms.new_zeros(1),
        written=terms.new_full((len(prompts), MAX_TOKENS), PAD),
        score=hidden.new_zeros(len(prompts), 1),
    )
    return Framed(frame, rows, np.flatnonzero(filled), encodings.tokens, likely_steps)


def _retrieved(prompts: Sequence[Prompt], encodings: Encodings) -> tuple[Ints, np.ndarray]:
    """The replies' spans [row, reply, 2] and their evidence [row, reply, EVIDENCE]."""
    counts = lengths_of(prompt.replies for prompt in prompts)
    most = max(_USUAL_REPLIES, counts.max())
    found = map(encodings.replies.__getitem__, _flat(prompt.replies for prompt in prompts))
    spans = padded(_flat(found), counts * 2, most * 2)
    told = _flat(_flat(prompt.evidence for prompt in prompts))
    evidence = padded(told, counts * EVIDENCE, most * EVIDENCE, np.float32)
    return spans.reshape(-1, most, 2), evidence.reshape(-1, most, EVIDENCE)


def _reviews(prompts: Sequence[Prompt], app: AppVocabulary) -> Ints:
    terms = [prompt.terms for prompt in prompts]
    lengths = lengths_of(terms)
    known = map(app.shared.term_ids.get, _flat(terms), repeat(UNKNOWN))
    ids: Ints = padded(known, lengths, lengths.max() + 1)
    ids[np.arange(len(ids)), lengths] = END
    return ids


def _attributes(prompts: Sequence[Prompt]) -> Ints:
    attributes = [prompt.attributes for prompt in prompts]
    lengths = lengths_of(attributes)
    ids: Ints = padded(_flat(attributes), lengths, lengths.max())
    return ids


def _outputs(apps: Sequence[AppVocabulary], least: int) -> Ints:
    """[block, output]"""
    distinct = {app: number for number, app in enumerate(dict.fromkeys(apps))}
    outputs = [app.embedding_ids for app in distinct]
    lengths = lengths_of(outputs)
    ids: Ints = padded(_flat(outputs), lengths, bucket(int(lengths.max()), least))
    return ids[[distinct[app] for app in apps]]


def _first_places(ids: Tensor) -> Tensor:
    """Where each id first comes in its row. Padding stays put, or its additions would collide."""
    ordered, places = ids.sort(stable=True)
    first = places.gather(1, torch.searchsorted(ordered, ids))
    return torch.where(ids == PAD, torch.arange(ids.shape[1], device=ids.device), first)


def _bias(ids: Tensor) -> Tensor:
    return (ids == PAD) * MASKED
