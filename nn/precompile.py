"""Compiling the drafter's machine code now, so that no review or time limit pays for it later.

It takes about 20 seconds once for each installation and kind of processor, and a moment afterwards.
"""

import torch

from nn.core.batch import Prompt
from nn.core.model import CoRe
from nn.core.vocabulary import AppVocabulary, Vocabulary
from nn.core.writer import Writer
from rejoinder.settings.model import TrainingSettings
from rejoinder.text.language import language_of


def precompile(device: torch.device) -> None:
    language_of("")
    if device.type == "cpu":
        vocabulary, sizes = Vocabulary([], []), TrainingSettings(embedding_size=2, hidden_size=2)
        writer = Writer(CoRe(vocabulary, sizes), vocabulary, sizes)
        writer.write([Prompt([], [], [], [])], AppVocabulary(vocabulary, [], ""))


if __name__ == "__main__":
    precompile(torch.device("cpu"))
