"""The errors that are meant for users."""


class EaanError(ValueError):
    """A problem that the user can fix. Commands and pages show its message without a traceback."""


class NotReady(EaanError):
    """A page needs encoders that have not been downloaded yet."""


class DiskFull(EaanError, OSError):
    """A file could not be written for lack of space."""


class NotOurs(EaanError):
    """Something of the user's is in the way, and was left alone."""


class InUse(EaanError):
    """Another process holds the folder."""
