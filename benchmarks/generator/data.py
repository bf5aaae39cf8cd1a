"""The two personalised review sets, split 8:1:1."""

import csv
import random
from typing import NamedTuple

from benchmarks import public_data
from nn.capsule.data.corpus import MAX_TOKENS, split
from nn.capsule.data.vocabulary import pieces
from nn.capsule.records import Triple, Written

_SPLIT_SEED = 0
_GRAPHS = {"magazines": "personalised/magazines-graph.tsv"}


class Splits(NamedTuple):
    train: list[Written]
    valid: list[Written]
    test: list[Written]
    triples: list[Triple]


def load(name: str) -> Splits:
    """As in the paper, reviews of over 100 tokens are left out."""
    rows = public_data.json_lines(public_data.path_of(f"personalised/{name}.jsonl.gz"))
    reviews = [
        Written(**row)
        for row in rows
        if len(pieces(row["text"])) <= MAX_TOKENS and split(row["text"])
    ]
    random.Random(_SPLIT_SEED).shuffle(reviews)
    tenth = len(reviews) // 10
    triples = _triples(_GRAPHS[name]) if name in _GRAPHS else []
    return Splits(reviews[2 * tenth :], reviews[:tenth], reviews[tenth : 2 * tenth], triples)


def _triples(name: str) -> list[Triple]:
    with public_data.path_of(name).open(encoding="utf-8", newline="") as file:
        return [Triple(**row) for row in csv.DictReader(file, delimiter="\t")]
