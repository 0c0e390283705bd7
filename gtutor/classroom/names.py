"""A student's name or id: as it is compared, and as it names a file."""

import hashlib
import re
import unicodedata

ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")  # what a spreadsheet makes of a long number
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)  # no file names on Windows


def composed(text: str) -> str:
    """macOS stores é as two characters."""
    return unicodedata.normalize("NFC", text)


def squash(text: str) -> str:
    """Lower-case letters and digits with no accents, as Canvas writes a name."""
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if c.isalnum())


def file_name(student: str) -> str:
    """The id itself where that is a safe name on every system. Two ids never get the same."""
    name = re.sub(
        r'[\x00-\x1f<>:"/\\|?*%]|^[. ]|[. ]$', lambda found: f"%{ord(found[0]):02X}", student
    )
    if _DEVICES.fullmatch(name) or len(name.encode(errors="replace")) > 150:
        return f"_{name[:30]}-{hashlib.sha256(ascii(student).encode()).hexdigest()[:8]}"
    return name
