"""The generator's benchmark measures what it says, and each variant lacks what it says."""

import pytest
import sacrebleu
import torch

from benchmarks.generator.scores import interval, score
from benchmarks.generator.variants import FULL, SYSTEMS
from nn.capsule.data import graph
from nn.capsule.data.batch import Batch
from nn.capsule.data.corpus import Corpus
from nn.capsule.generator import Generator, Manifest
from nn.capsule.records import Prompt, Tagger, Triple, Written
from nn.capsule.settings import Settings

SMALL = Settings(node_size=4, graph_layers=1, embedding_size=8, hidden_size=8)
REAL = ["The recipes are great and easy to make.", "Too many ads for the price.", "Love it"]
OURS = ["The recipes are great, at a fair price.", "Too many ads in it.", "Good recipes."]


@pytest.fixture(scope="module")
def corpus():
    reviews = [Written("ann", "cook", 5, "Hearst has good recipes.")] * 10
    tagger = Tagger([["recipes"]], lambda sentences: [0] * len(sentences))
    return Corpus(reviews, [Triple("cook", "brand", "Hearst")], SMALL, tagger)


def test_scores():
    scores = score(OURS, REAL, [["recipes"], ["ads"], ["price"]])
    bleu = sacrebleu.corpus_bleu(OURS, [REAL], lowercase=True)
    assert scores["BLEU-4"][0] == pytest.approx(bleu.score)
    assert scores["BLEU-1"][0] == pytest.approx(bleu.bp * bleu.precisions[0])
    assert (scores["Aspects"][0], scores["Covered"][0]) == pytest.approx((4 / 3, 2 / 3))
    assert interval(scores["Covered"]) == (0, 1)


@pytest.mark.parametrize(
    ("name", "relations"),
    [
        (FULL, set(range(graph.FIRST_FACT + 1))),
        ("No knowledge graph", {graph.INTERACTION, graph.USER_WORD, graph.ITEM_WORD}),
        ("Knowledge graph only", {graph.FIRST_FACT}),
    ],
)
def test_a_variants_graph(corpus, name, relations):
    links = SYSTEMS[name].view_of(corpus).graph_of(corpus.examples).links
    assert set(links[:, graph.RELATION].tolist()) == relations


@pytest.mark.parametrize("name", SYSTEMS)
def test_every_system_is_scored_on_the_same_tokens_and_writes(corpus, name):
    torch.manual_seed(0)
    manifest = Manifest.of(corpus, SMALL)
    model = SYSTEMS[name].model(manifest).eval()
    links = SYSTEMS[name].view_of(corpus).graph_of(corpus.examples)
    losses = model.losses(Batch.of(corpus.examples[:2], links, model.device))
    assert losses.tokens == 2 * 6
    assert losses.loss.isfinite()
    assert Generator(manifest, links, model).sample([Prompt("ann", "cook", 5)], seed=0)[0].text
