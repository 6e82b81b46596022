"""The two ways in which a call ends early."""


class InputError(ValueError):
    """The arguments or the data can't be used. The message is shown to the user as it is."""


class GroupError(InputError):
    """One group's data can't be used. Under `partition_by`, the message gains the group's keys."""

    def __init__(self, message: str, group: int) -> None:
        super().__init__(message)
        self.group = int(group)


class Interrupted(Exception):
    """The user stopped the call."""
