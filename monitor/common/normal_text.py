"""The one spelling of text that cells, and the patterns that match them, are brought to."""

import re
import unicodedata

NO_BREAK_SPACE = re.compile("[\xa0\u2007\u202f]")


def normalised(text: str) -> str:
    """Text that was pasted from a page or a mail has no-break spaces."""
    return text if text.isascii() else NO_BREAK_SPACE.sub(" ", unicodedata.normalize("NFC", text))
