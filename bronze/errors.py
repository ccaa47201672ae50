"""The errors that a user can act on."""


class ColdstartError(Exception):
    """A failure whose message names the cause and the way out. It is shown with no traceback."""


class MisuseError(ColdstartError):
    """The command or its settings are wrong, so running it again cannot help."""


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
