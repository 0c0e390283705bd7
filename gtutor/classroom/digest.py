"""A short name for some content, by which a change of it is noticed."""

import hashlib


def digest(*parts: str | bytes) -> str:
    encoded = (p if isinstance(p, bytes) else p.encode(errors="replace") for p in parts)
    return hashlib.sha256(b"\0".join(encoded)).hexdigest()[:16]
