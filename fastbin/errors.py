"""The errors that fastbin raises for input it cannot serve."""

import errno

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class FastbinError(ValueError):
    """Base class. The message says what is wrong, where, and what to do."""


class NotBitsError(FastbinError):
    """A value other than 0, 1 or missing was given where bits are needed."""


class TooLargeError(FastbinError):
    """The result, or the input, is past a limit of memory, disk or size."""


class FileFormatError(FastbinError):
    """A file is damaged, or is not what its name or the options say."""


class BusyError(FastbinError):
    """Another run is writing the same output."""
