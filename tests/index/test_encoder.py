"""The real encoder: its two engines, and where its files come from."""

import os
import subprocess
import sys

import numpy as np
import pytest

from index.encoder import LAYERS, Encoder, tuned_layer
from index.encoder.files import TOKENIZER, WEIGHTS, NoEncoderError, encoder_folder, mapped_weights
from ops.deploy.services import free_port

SENTENCES = [
    "The app crashes when I open it.",
    "Die App stürzt beim Öffnen ab.",
    "開くとアプリが落ちます。",
    "Lovely recipes, thank you!",
]


def vectors(encoder, sentences):
    sums = np.zeros((len(sentences), 384))
    for numbers, states in encoder.encode(sentences):
        np.add.at(sums, numbers, states.sum(axis=1))
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def test_one_meaning_is_close_in_any_language(encoder):
    first, *others = vectors(encoder, SENTENCES)
    german, japanese, unrelated = others @ first
    assert min(german, japanese) > unrelated + 0.1


def test_a_sentences_vector_doesnt_depend_on_its_company(encoder):
    company = ["The app freezes when I close it.", "The app stalls when I open it.", *SENTENCES]
    assert np.array_equal(vectors(encoder, company)[2], vectors(encoder, SENTENCES[:1])[0])


def test_no_token_of_a_long_sentence_is_cut_off(encoder):
    parts = [states for _, batch in encoder.encode(["good " * 1_000]) for states in batch]
    assert sum(len(part) - 2 for part in parts) == 1_000


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "cuda:0"])
def test_the_eight_bit_engine_agrees_with_plain_torch(encoder, device):
    import torch

    from index.encoder.torch_engine import TorchEngine

    if device != "cpu" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    plain = Encoder(encoder_folder(None), None if device == "cpu" else 0)
    if device == "cpu":
        weights = mapped_weights(encoder_folder(None) / WEIGHTS) | tuned_layer()
        plain.engine = TorchEngine(weights, LAYERS, device)
    sentences = [*SENTENCES, "", " ".join(SENTENCES * 3)]  # The shortest part, and long ones.
    assert (vectors(plain, sentences) * vectors(encoder, sentences)).sum(axis=1).min() > 0.99


@pytest.mark.slow
def test_another_machines_compiling_gives_the_very_same_vectors(encoder, tmp_path):
    code = (
        "import sys; from index.encoder import open_encoder\n"
        "for _, batch in open_encoder().encode(sys.argv[1:]): sys.stdout.buffer.write(batch)"
    )
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", code, *SENTENCES], env=variables)
    assert printed == b"".join(batch.tobytes() for _, batch in encoder.encode(SENTENCES))


@pytest.mark.slow
def test_a_named_folder_must_hold_the_very_files(encoder, tmp_path):
    with pytest.raises(NoEncoderError, match=f"{WEIGHTS} can't be used: No such file"):
        encoder_folder(tmp_path)
    (tmp_path / WEIGHTS).symlink_to(encoder_folder(None) / WEIGHTS)
    (tmp_path / TOKENIZER).write_text("another model's")
    with pytest.raises(NoEncoderError, match="damaged, or another model's"):
        encoder_folder(tmp_path)
    (tmp_path / TOKENIZER).unlink()
    (tmp_path / TOKENIZER).symlink_to(encoder_folder(None) / TOKENIZER)
    assert encoder_folder(tmp_path) == tmp_path


@pytest.mark.slow
def test_a_hub_that_is_out_of_reach_matters_only_until_the_files_are_here(encoder, tmp_path):
    def fetch(**variables):
        variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "NO_PROXY": "127.0.0.1"}
        command = [sys.executable, "-m", "index.encoder"]
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)

    assert fetch().returncode == 0
    failed = fetch(HF_HUB_CACHE=str(tmp_path))
    assert failed.returncode == 1
    assert "couldn't be fetched" in failed.stderr
    assert "Traceback" not in failed.stderr
