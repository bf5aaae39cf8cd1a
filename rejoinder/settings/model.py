"""How the model is trained and run. The sizes are the CoRe paper's."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt

from rejoinder.settings.section import Section


class DraftingSettings(Section):
    device: str = "auto"
    beam_size: int = Field(default=1, ge=1, le=16)


class TrainingSettings(Section):
    minutes: float = Field(default=20, gt=0, allow_inf_nan=False)
    embedding_size: PositiveInt = 100
    hidden_size: int = Field(default=200, ge=2, multiple_of=2)
    vocabulary_size: PositiveInt = 10_000
    retrieved_replies: PositiveInt = 4
    dropout: float = Field(default=0.1, ge=0, lt=1)
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.003
    glove_file: Path | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)
