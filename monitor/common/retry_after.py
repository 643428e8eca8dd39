"""HTTP's `Retry-After` header."""

import time
from email.utils import mktime_tz, parsedate_tz

_MAX_SECONDS = 3600.0  # a longer wait is more likely a wrong clock than a wish


def retry_after_seconds(header: str | None) -> float:
    """How long a server asks to be left alone, by a number of seconds or by a date. 0 if it does not.

    >>> retry_after_seconds("60"), retry_after_seconds("Fri, 31 Dec 1999 23:59:59 GMT"), retry_after_seconds("soon")
    (60.0, 0.0, 0.0)
    """
    try:
        date = parsedate_tz(header)
        seconds = mktime_tz(date) - time.time() if date else float(header or 0)
    except (ValueError, OverflowError):
        return 0.0
    return min(seconds, _MAX_SECONDS) if seconds > 0 else 0.0
