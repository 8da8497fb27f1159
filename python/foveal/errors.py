class Error(Exception):
    """Something failed. The message has the cause and the remedy."""


class InputError(Error, ValueError):
    """A file, model, prompt or argument is at fault."""


class ContextError(InputError):
    """The prompt leaves no room for an answer."""
