"""The public exception hierarchy."""


class UngarbleError(Exception):
    """Base class of ungarble's exceptions. The message is user-facing and needs no traceback."""


class InputError(UngarbleError, ValueError):
    """A file, option or argument is invalid."""


class DerivationError(UngarbleError):
    """An error in a derivation. The message starts with its file and line."""


class CompileError(UngarbleError):
    """An expression cannot be compiled for the requested target."""


class ConvergenceError(UngarbleError):
    """A numerical method did not reach the requested precision."""


class InternalError(UngarbleError, RuntimeError):
    """An unexpected exception inside ungarble. It is a bug, and not a verdict on the input."""
