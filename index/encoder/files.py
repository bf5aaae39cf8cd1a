"""Finding and fetching the encoder's two files."""

import json
from math import prod
from pathlib import Path

import numpy as np

from index.tfidf import Floats

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
WEIGHTS, TOKENIZER = "model.safetensors", "sentencepiece.bpe.model"
LAYERS, ATTENTION_HEADS, WIDTH, NORM_EPSILON = 12, 12, 384, 1e-12


def mapped_weights(file: Path) -> dict[str, Floats]:
    """Mapped, which safetensors can't do: four fifths of the file are tokens that few ever use."""
    content = np.asarray(np.memmap(file, mode="r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    return {
        name: np.frombuffer(
            content, np.float32, prod(entry["shape"]), start + entry["data_offsets"][0]
        ).reshape(entry["shape"])
        for name, entry in json.loads(content[8:start].tobytes()).items()
        if entry.get("dtype") == "F32"
    }
