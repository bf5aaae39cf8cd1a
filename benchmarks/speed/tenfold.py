"""A history of 900,000 pairs, 120,000 of them in one app, grown from the real one.

Copies would flatter the caches. So each new review has a third of its words from another review,
and one in ten has a word never seen. Stock replies stay, and a reply that was written only once
takes a sentence from another.
"""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from nn.history.past_replies import PastReply
from rejoinder.text.tokens import sentences

PAIRS, LARGEST = 900_000, 120_000


def tenfold(past_replies: Mapping[str, Sequence[PastReply]]) -> dict[str, list[PastReply]]:
    sizes = {app_id: len(of_app) for app_id, of_app in past_replies.items()}
    largest = max(sizes, key=sizes.__getitem__)
    factor = (PAIRS - LARGEST) / (sum(sizes.values()) - sizes[largest])
    wanted = {app_id: round(size * factor) for app_id, size in sizes.items()} | {largest: LARGEST}
    return {app_id: list(_grown(past_replies[app_id], count)) for app_id, count in wanted.items()}


def _grown(past_replies: Sequence[PastReply], count: int) -> Iterator[PastReply]:
    rng = random.Random(0)
    uses = Counter(past_reply.template for past_reply in past_replies)
    for number in range(count):
        past_reply, other = (
            past_replies[number * len(past_replies) // count],
            rng.choice(past_replies),
        )
        spare = other.query.terms.tolist()
        terms = [
            rng.choice(spare) if spare and rng.random() < 1 / 3 else term
            for term in past_reply.query.terms.tolist()
        ]
        terms += [rng.getrandbits(32)] * (rng.random() < 0.1)
        template = past_reply.template
        if uses[template] == 1:
            said = list(sentences(template))
            said[rng.randrange(len(said))] = f" {rng.choice(sentences(other.template)).strip()}"
            template = "".join(said).strip()
        yield PastReply(
            str(number), replace(past_reply.query, terms=np.array(terms, np.uint32)), template
        )
