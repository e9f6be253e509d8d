"""Errors that a person can act on. Each names its cause and its remedy."""


class Problem(Exception):
    code = "problem"
    status = 400

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class Invalid(Problem):
    code = "invalid"
    status = 422


class Unauthorized(Problem):
    code = "unauthorized"
    status = 401


class Forbidden(Problem):
    code = "forbidden"
    status = 403


class OutOfBounds(Forbidden):
    """A person can allow these paths to be read."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(f"This reads outside the workspace: {', '.join(paths)}.")
        self.paths = paths


class NotFound(Problem):
    code = "not_found"
    status = 404


class Conflict(Problem):
    code = "conflict"
    status = 409


class TooLarge(Problem):
    code = "too_large"
    status = 413


class Busy(Problem):
    code = "busy"
    status = 429


class Unavailable(Problem):
    code = "unavailable"
    status = 503


class DiskFull(Problem):
    code = "disk_full"
    status = 507


class ContextOverflow(Problem):
    code = "context_length_exceeded"


def first_cause(error: BaseException) -> BaseException:
    """What went wrong inside a task group."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
