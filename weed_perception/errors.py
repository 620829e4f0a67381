"""The one error that users are meant to read."""


class InputError(ValueError):
    """Something that the user supplied cannot be used; the message names it and the cause."""
