"""What a model folder holds, and in which files. None of them is a pickle."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

from index.encoder import open_encoder
from nn.core.runner import CoreRunner
from nn.core.vocabulary import Vocabulary
from nn.filter.svm import Filter
from nn.history.past_replies import PastReply, Query
from nn.reading.replies import ReplyReader
from nn.reading.word_stats import WordStats
from rejoinder.records import App
from rejoinder.settings.sections import TrainingSettings

_FORMAT_1 = {"join_sentences": False}


@dataclass(frozen=True)
class Model:
    apps: Mapping[str, App]
    past_replies: Mapping[str, Sequence[PastReply]]  # By app, oldest first.
    stats: WordStats
    filter: Filter
    runner: CoreRunner | None
    reply_reader: ReplyReader
    gpu: int | None = None

    @classmethod
    def untrained(cls, gpu: int | None = None, encoder: Path | None = None) -> Self:
        reply_reader = ReplyReader(open_encoder(encoder, gpu))
        return cls({}, {}, WordStats.blank(), Filter.shipped(), None, reply_reader, gpu)

    @classmethod
    def load(cls, folder: Path, gpu: int | None = None, encoder: Path | None = None) -> Self:
        reply_reader = ReplyReader(open_encoder(encoder, gpu))
        if (folder / ReplyReader.FILE).exists():  # Format 1 has none.
            reply_reader.load(folder / ReplyReader.FILE)
        described = _read(folder / "core.json")
        settings = TrainingSettings.model_validate(_FORMAT_1 | described["settings"])
        vocabulary = Vocabulary(described["tokens"], described["terms"])
        weights = safetensors.numpy.load_file(folder / "core.safetensors")
        weights.setdefault("review_to_replies", np.zeros(settings.hidden_size, np.float32))
        history = _read(folder / "history.json")
        queries = safetensors.numpy.load_file(folder / "index.safetensors")
        return cls(
            apps={entry["app"]["app_id"]: App(**entry["app"]) for entry in history},
            past_replies={
                entry["app"]["app_id"]: _past_replies(entry, queries, number)
                for number, entry in enumerate(history)
            },
            stats=WordStats.load(folder),
            filter=Filter.load(folder / "filter.safetensors"),
            runner=CoreRunner(weights, vocabulary, settings, gpu),
            reply_reader=reply_reader,
            gpu=gpu,
        )

    def save(self, folder: Path) -> None:
        assert self.runner, "only a trained model is saved"
        vocabulary = self.runner.vocabulary
        settings = self.runner.settings.model_dump(exclude={"glove_file"})
        _write(
            folder / "core.json",
            {"settings": settings, "tokens": vocabulary.tokens, "terms": vocabulary.terms},
        )
        history, queries = [], {}
        for number, (app_id, past_replies) in enumerate(self.past_replies.items()):
            templates = {
                t: row for row, t in enumerate(dict.fromkeys(e.template for e in past_replies))
            }
            history.append(
                {
                    "app": self.apps[app_id].model_dump(),
                    "review_ids": [past_reply.review_id for past_reply in past_replies],
                    "templates": list(templates),
                }
            )
            queries[f"{number}/terms"] = np.concatenate([e.query.terms for e in past_replies])
            queries[f"{number}/rows"] = np.array(
                [
                    (len(e.query.terms), e.query.stars, e.query.named, templates[e.template])
                    for e in past_replies
                ],
                np.int32,
            )
        _write(folder / "history.json", history)
        # Written as bytes, since `save_file` leaves files that only their owner can read.
        for name, content in {
            "core.safetensors": safetensors.numpy.save(dict(self.runner.weights)),
            "index.safetensors": safetensors.numpy.save(queries),
            WordStats.FILE: safetensors.numpy.save(asdict(self.stats)),
            "filter.safetensors": self.filter.saved(),
            ReplyReader.FILE: self.reply_reader.saved(),
        }.items():
            (folder / name).write_bytes(content)


def _past_replies(entry: Any, queries: Mapping[str, np.ndarray], number: int) -> list[PastReply]:
    rows = queries[f"{number}/rows"]
    terms = np.split(queries[f"{number}/terms"], rows[:-1, 0].cumsum())
    return [
        PastReply(review_id, Query(of_review, stars, bool(named)), entry["templates"][template])
        for review_id, of_review, (_, stars, named, template) in zip(
            entry["review_ids"], terms, rows.tolist(), strict=True
        )
    ]


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _write(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False), "utf-8")
