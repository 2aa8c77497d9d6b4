"""The errors that say whose fault it was. Each message is fit to show to a person."""


class DragomanError(Exception):
    """The base of every error that dragoman raises on purpose."""


class UsageError(DragomanError, ValueError):
    """The caller asked for something that does not exist, such as an unknown format."""


class InputError(DragomanError, ValueError):
    """The input cannot be read: missing, empty, foreign, malformed or past a limit."""


class RefusedError(DragomanError):
    """The request was understood, and was declined or found nothing."""
