"""The error that a user can put right."""

from pydantic import ValidationError


class UserError(Exception):
    """A mistake in input or set-up. Its one-line message names the cause and, if known, the fix."""


class NotAllowedError(UserError):
    """Someone with a higher role could do it."""


def describe_invalid(error: ValidationError) -> str:
    """One line that names each invalid field, without repeating its value."""
    problems = []
    for problem in error.errors():
        field = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)
