"""Rebuilds the heads and the encoder's last layer from the labels, in half an hour on two cores.

    python -m benchmarks.quality.heads

New heads change the filter's signals, so run `benchmarks.quality.prior` next.
"""

import random
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from rich.progress import track
from sklearn.linear_model import Ridge
from torch import Tensor, nn
from torch.nn import functional

from benchmarks import labels
from benchmarks.labels import Labelled
from index.encoder import PRETRAINED_LAYERS, TUNED_LAYER_FILE, Encoder
from index.encoder.files import ALL_LAYERS, WEIGHTS, WIDTH, encoder_folder, mapped_weights
from index.encoder.torch_engine import TorchEngine, attend
from nn.reading.heads import HEADS_FILE, OUTPUTS
from rejoinder.reading import SUBJECTS
from rejoinder.reasons import SENSITIVE_KINDS

States = Mapping[str, np.ndarray]  # For each sentence: [token, WIDTH].

_FEATURES, _HIDDEN = 640, 256
_BATCH, _DECAY, _DROPOUT = 96, 0.2, 0.15
# The heads learn alone at first, so that they have something to tell the layer under them.
_EPOCHS_ALONE, _RATE_ALONE = 2, 2e-3
_EPOCHS, _RATE, _LAYER_RATE = 3, 6e-4, 5e-4
_MAIN_SHARE = 0.8
_SENTENCES_FOR_MEANING = 6_000
_SUBJECT_IDS = list(SUBJECTS)


class Network(nn.Module):
    """`nn.reading.heads.Heads`, for training."""

    def __init__(self) -> None:
        super().__init__()
        self.token = nn.Linear(WIDTH, _FEATURES)
        self.hidden = nn.Linear(_FEATURES + WIDTH, _HIDDEN)
        self.output = nn.Linear(_HIDDEN + _FEATURES + WIDTH, sum(OUTPUTS.values()))
        self.engine: TorchEngine | None = None  # With the layer that is tuned.

    def forward(self, batch: Sequence[Labelled], states: States) -> dict[str, Tensor]:
        """Each head's log-odds for whole texts. A risk's is the most of the whole and its parts."""
        tokens, lengths = self.tokens([states[said] for one in batch for said in one.sentences])
        counts = torch.tensor([len(one.sentences) for one in batch])
        strongest = _reduced(self.token(tokens), "max", lengths).relu()
        sums, sizes = _reduced(tokens, "sum", lengths), lengths[:, None].float()
        means = _reduced(sums, "sum", counts) / _reduced(sizes, "sum", counts)
        whole = self._heads(_reduced(strongest, "max", counts), means)
        parts = _reduced(self._heads(strongest, sums / sizes)["risks"], "max", counts)
        return whole | {"risks": torch.maximum(whole["risks"], parts)}

    def tokens(self, sentences: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        """Their tokens end to end, and their lengths."""
        tokens = torch.from_numpy(np.concatenate(sentences)).float()
        lengths = torch.tensor(list(map(len, sentences)))
        if self.engine:
            tokens = self.engine.layer(PRETRAINED_LAYERS, tokens, partial(_attend_within, lengths))
        return tokens, lengths

    def _heads(self, strongest: Tensor, means: Tensor) -> dict[str, Tensor]:
        features = functional.dropout(torch.cat([strongest, means], 1), _DROPOUT, self.training)
        odds = self.output(torch.cat([self.hidden(features).relu(), features], 1))
        heads = dict(zip(OUTPUTS, odds.split(list(OUTPUTS.values()), 1), strict=True))
        # Far more reviews than replies are labelled, and both speak of a subject in like words.
        heads["reply_subjects"] = heads["reply_subjects"] + functional.pad(
            heads["subjects"], (0, 1)
        )
        return heads

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {}
        for name, layer in self.named_children():
            arrays[f"{name}_weights"] = layer.weight.detach().numpy().T.copy()
            arrays[f"{name}_bias"] = layer.bias.detach().numpy().copy()
        start, count = sum(list(OUTPUTS.values())[:3]), len(SUBJECTS)
        for name in ("output_weights", "output_bias"):
            arrays[name][..., start : start + count] += arrays[name][..., :count]
        return {name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}


def _attend_within(lengths: Tensor, projected: Tensor) -> Tensor:
    """Each sentence's tokens attend to one another. Like lengths are padded together."""
    starts, groups = lengths.cumsum(0) - lengths, []
    for least, most in pairwise((0, 10, 16, 24, 36, 62, len(projected) + 62)):
        if (chosen := (lengths > least) & (lengths <= most)).any():
            places = torch.arange(int(lengths[chosen].max()))
            is_token = places < lengths[chosen, None]
            groups.append(((starts[chosen, None] + places) * is_token, is_token))
    rows = torch.cat([rows.flatten() for rows, _ in groups])
    padded = projected.index_select(0, rows).split([rows.numel() for rows, _ in groups])
    attended = [
        attend(of_group.unflatten(0, is_token.shape), is_token[:, None, None]).flatten(0, 1)
        for of_group, (_, is_token) in zip(padded, groups, strict=True)
    ]
    kept = torch.cat([is_token.flatten() for _, is_token in groups]).nonzero()[:, 0]
    return torch.cat(attended).index_select(0, kept[rows[kept].argsort()])


def _reduced(rows: Tensor, how: str, lengths: Tensor) -> Tensor:
    return torch.segment_reduce(rows, how, lengths=lengths)


def encoded(sentences: Sequence[str], layers: int = PRETRAINED_LAYERS) -> States:
    parts: dict[str, list[np.ndarray]] = {sentence: [] for sentence in sentences}
    for numbers, batch in Encoder(encoder_folder(None), untuned_layers=layers).encode(sentences):
        for number, part in zip(numbers, batch.astype(np.float16), strict=True):
            parts[sentences[number]].append(part)
    return {sentence: np.concatenate(of_it) for sentence, of_it in parts.items()}


@torch.no_grad()
def meaning_arrays(network: Network, states: States) -> dict[str, np.ndarray]:
    """A linear stand-in for the layers that aren't run, whose cosines are the ones that mean."""
    sample = random.Random(0).sample(sorted(states), _SENTENCES_FOR_MEANING)
    tokens, lengths = network.tokens([states[sentence] for sentence in sample])
    given = _reduced(tokens, "mean", lengths).numpy()
    wanted = [one.mean(axis=0, dtype=np.float32) for one in encoded(sample, ALL_LAYERS).values()]
    fitted = Ridge(alpha=3).fit(given, wanted)
    arrays = {"meaning_weights": fitted.coef_.T, "meaning_bias": fitted.intercept_}
    return {name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}


def trained(reviews: Sequence[Labelled], replies: Sequence[Labelled], states: States) -> Network:
    torch.manual_seed(0)
    # Twice over: the written ones have the rare cases, and the public labels set the standard.
    again = [one for one in reviews if not one.app_id or one.acts is None]
    data = [*reviews, *again], replies, states
    network = Network()
    _fit(network, [{"params": network.parameters(), "lr": _RATE_ALONE}], _EPOCHS_ALONE, *data)
    weights, name = mapped_weights(encoder_folder(None) / WEIGHTS), f"layer.{PRETRAINED_LAYERS}."
    network.engine = TorchEngine({n: w for n, w in weights.items() if name in n}, 0, "cpu")
    layer = [weight.requires_grad_() for weight in network.engine.weights.values()]
    of_layer = {"params": layer, "lr": _LAYER_RATE, "weight_decay": 0}
    _fit(network, [{"params": network.parameters(), "lr": _RATE}, of_layer], _EPOCHS, *data)
    return network.eval()


def _fit(
    network: Network,
    groups: list[dict[str, Any]],
    epochs: int,
    reviews: Sequence[Labelled],
    replies: Sequence[Labelled],
    states: States,
) -> None:
    rng, steps = random.Random(epochs), len(reviews) // _BATCH
    optimizer = torch.optim.AdamW(groups, weight_decay=_DECAY, fused=True)
    rates = [group["lr"] for group in groups]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rates, epochs * steps, pct_start=0.1)
    for _ in range(epochs):
        of_reviews, of_replies = (
            rng.sample(reviews, len(reviews)),
            rng.sample(replies, len(replies)),
        )
        for step in track(range(steps), "Training"):
            batch, said = of_reviews[step::steps], of_replies[step::steps]
            batch += [_joined(*rng.sample(batch, 2)) for _ in range(_BATCH // 24)]
            loss = _review_loss(network(batch, states), batch)
            loss += _reply_loss(network(said, states), said)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()


def _joined(first: Labelled, second: Labelled) -> Labelled:
    """Two reviews as one, which teaches that nothing else in a review takes back a finding."""
    acts = None if first.acts is None or second.acts is None else first.acts + second.acts
    return Labelled(first.sentences + second.sentences, (), acts, first.risks + second.risks)


def _review_loss(odds: Mapping[str, Tensor], batch: Sequence[Labelled]) -> Tensor:
    has_acts = torch.tensor([one.acts is not None for one in batch])
    acts = _marks([one.acts or "" for one in batch], labels.ACT_LETTERS)
    risks = _marks([one.risks for one in batch], SENSITIVE_KINDS)
    return (
        functional.cross_entropy(odds["subjects"], _shares(batch)[:, :-1])
        + _binary_loss(odds["acts"][has_acts], acts[has_acts])
        + 2 * _binary_loss(odds["risks"], risks)
    )


def _reply_loss(odds: Mapping[str, Tensor], batch: Sequence[Labelled]) -> Tensor:
    acts = _marks([one.acts for one in batch], labels.REPLY_ACT_LETTERS)
    subjects = functional.cross_entropy(odds["reply_subjects"], _shares(batch))
    return (subjects + _binary_loss(odds["reply_acts"], acts)) / 2


def _binary_loss(odds: Tensor, marks: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(odds, marks) * marks.shape[1]


def _marks(given: Sequence[Sequence[str]], possible: Sequence[str]) -> Tensor:
    return torch.tensor([[float(mark in marks) for mark in possible] for marks in given])


def _shares(batch: Sequence[Labelled]) -> Tensor:
    """[text, subject], with a last column for none."""
    shares = np.zeros((len(batch), len(SUBJECTS) + 1), np.float32)
    for row, one in enumerate(batch):
        main, *others = [_SUBJECT_IDS.index(subject) for subject in one.subjects] or [-1]
        shares[row, others] = (1 - _MAIN_SHARE) / max(1, len(others))
        shares[row, main] = _MAIN_SHARE if others else 1
    return torch.from_numpy(shares)


def save(network: Network, states: States) -> None:
    arrays = network.arrays() | meaning_arrays(network, states)
    HEADS_FILE.write_bytes(safetensors.numpy.save(arrays))
    layer = {
        name: weight.detach().half().numpy() for name, weight in network.engine.weights.items()
    }
    TUNED_LAYER_FILE.write_bytes(safetensors.numpy.save(layer))


def main() -> None:
    reviews, replies = labels.for_training()
    states = encoded(list({said for one in (*reviews, *replies) for said in one.sentences}))
    save(trained(reviews, replies, states), states)
    print(f"What {len(reviews):,} reviews and {len(replies):,} sentences teach is in {HEADS_FILE}.")


if __name__ == "__main__":
    main()
