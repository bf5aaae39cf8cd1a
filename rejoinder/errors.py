"""The error that a user can put right."""

from typing import Self

from pydantic import ValidationError


class UserError(Exception):
    """A mistake in input or set-up. Its one-line message names the cause and, if known, the fix."""


class NotAllowedError(UserError):
    """Someone with a higher role could do it."""


class FieldError(UserError):
    """A mistake in one field of a form, beside which the message is shown."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field

    @classmethod
    def first_of(cls, error: ValidationError) -> Self:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
        return cls(str(next(iter(problem["loc"]), "")), f"{message[0].upper()}{message[1:]}.")


class NoSuchError(UserError):
    """It doesn't exist, or is of an app that this person may not see."""


class NotInstalledError(UserError):
    """It needs a library that this install leaves out."""


def describe_invalid(error: ValidationError) -> str:
    """One line that names each invalid field, without repeating its value."""
    problems = []
    for problem in error.errors():
        field = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)
