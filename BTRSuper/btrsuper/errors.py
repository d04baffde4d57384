"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message is one sentence that names the file, the cause and the remedy."""
