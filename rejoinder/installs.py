"""What a smaller install leaves out, and what to say when that is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rejoinder.errors import NotInstalledError
from rejoinder.settings.sections import DraftingSettings

_IN_EVERY_MODEL = "scipy"


@contextmanager
def naming_the_install() -> Iterator[None]:
    """For around a whole command or job, so that no import needs a check of its own."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise explain_missing(error.name) from error


def explain_missing(module: str | None) -> NotInstalledError:
    if not can_draft():
        return NotInstalledError(
            "This needs the model's libraries, which a desk-only install leaves out. "
            "Whoever runs Rejoinder can add them with `make install-cpu`."
        )
    if module == "torch":
        return NotInstalledError(
            "This needs torch, which a draft-only install leaves out. Whoever runs Rejoinder can "
            "add it with `make install-cpu`, or `make install-gpu` for a GPU."
        )
    return NotInstalledError(f"The module {module} is missing. Install Rejoinder again.")


def can_draft() -> bool:
    """False on a desk-only install, which can't read reviews or learn topics either."""
    return find_spec(_IN_EVERY_MODEL) is not None


def has_torch() -> bool:
    return find_spec("torch") is not None


def require_drafting(settings: DraftingSettings | None = None) -> None:
    """For what would find out too late: after storing something, or with a review in hand."""
    if not can_draft():
        raise explain_missing(_IN_EVERY_MODEL)
    if settings and (settings.beam_size > 1 or "cuda" in settings.device) and not has_torch():
        raise explain_missing("torch")
