"""Finding and fetching the encoder's two files."""

import hashlib
import json
from math import prod
from pathlib import Path

import numpy as np

from index.tfidf import Floats
from rejoinder.errors import UserError

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
WEIGHTS, TOKENIZER = "model.safetensors", "sentencepiece.bpe.model"
ALL_LAYERS, ATTENTION_HEADS, WIDTH, NORM_EPSILON = 12, 12, 384, 1e-12

_SHA256 = {
    WEIGHTS: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    TOKENIZER: "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865",
}


class NoEncoderError(UserError):
    pass


def encoder_folder(named: Path | None) -> Path:
    """The folder that the settings name, or else the hub's cache, which is filled if need be."""
    return _checked(named) if named else fetch()


def fetch(into: Path | None = None) -> Path:
    """A file that is in the cache at this revision needs no request."""
    from huggingface_hub import hf_hub_download

    try:
        files = [hf_hub_download(REPOSITORY, n, revision=REVISION, local_dir=into) for n in _SHA256]
    except Exception as error:  # The hub's own, its HTTP client's, or the disk's.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise NoEncoderError(
            f"The encoder {REPOSITORY} couldn't be fetched ({cause}). Where the model hub can be "
            "reached, run `python -m index.encoder FOLDER`, then set `drafting.encoder` to a copy."
        ) from None
    return Path(files[0]).parent


def _checked(folder: Path) -> Path:
    """With any other weights, the heads would misread every review in silence."""
    for name, checksum in _SHA256.items():
        try:
            with (folder / name).open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == checksum:
                    continue
            cause = "It is damaged, or another model's"
        except OSError as error:
            cause = str(error.strerror)
        raise NoEncoderError(
            f"The encoder's {folder / name} can't be used: {cause}. "
            f"Run `python -m index.encoder {folder}` to fetch it."
        )
    return folder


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
