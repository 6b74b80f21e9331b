"""The errors that seewhy raises on purpose. A message names the input, the cause and the remedy."""


class SeewhyError(Exception):
    """Something failed for a reason that the message explains."""


class InvalidInputError(SeewhyError):
    """A file, name or option cannot be used as given."""


class LimitError(InvalidInputError):
    """The input is past a stated limit."""


class NotFoundError(InvalidInputError):
    """No model, job or upload has this name."""


class UnauthenticatedError(InvalidInputError):
    """The server needs a token or certificate that the caller did not give."""


class NotReadyError(SeewhyError):
    """The call is valid, but not in the present state, as when a job has not ended."""


class UnavailableError(SeewhyError):
    """A server or download that the work needs does not answer; trying again may succeed."""


class DownloadError(UnavailableError):
    """A model is not present, and its publisher cannot be reached."""


class OverloadedError(UnavailableError):
    """A server or queue is full. Nothing was done, so the call can safely be made again."""


class StorageError(SeewhyError):
    """The store or an output folder is full or cannot be written."""


class CancelledError(SeewhyError):
    """Whoever asked for the work no longer wants it."""


class DeadlineError(SeewhyError):
    """The work did not end in the time allowed."""
