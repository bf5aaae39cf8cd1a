"""Compiling the drafter's machine code now, so that no review or time limit pays for it later.

It takes about 25 seconds once for each installation and kind of processor, and a moment afterwards.
"""

from index.encoder import PRETRAINED_LAYERS, cpu_engine, tuned_layer
from nn.core.model import CoRe
from nn.core.runner import CoreRunner
from nn.core.vocabulary import Vocabulary
from rejoinder.settings.sections import TrainingSettings
from rejoinder.text.language import language_of


def precompile(*, for_cpu: bool = True) -> None:
    """A GPU has no use for the CPU's encoder and decoder."""
    language_of("")
    if for_cpu:
        cpu_engine.compile_for(tuned_layer(), PRETRAINED_LAYERS)
        vocabulary, sizes = Vocabulary([], []), TrainingSettings(embedding_size=2, hidden_size=2)
        CoreRunner.of(CoRe(vocabulary, sizes), vocabulary, sizes).warm_up()


if __name__ == "__main__":
    precompile()
