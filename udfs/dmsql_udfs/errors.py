"""The two ways in which a call ends early."""


class InputError(ValueError):
    """The arguments or the data can't be used. The message is shown to the user as it is."""


class Interrupted(Exception):
    """The user stopped the call."""
