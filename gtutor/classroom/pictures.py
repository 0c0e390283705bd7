"""The pictures that a Markdown cell shows."""

import base64
import mimetypes
import re

Attachments = dict[str, dict[str, str]]  # as in a notebook: by name, then by type, in base64
# The address in `![text](address)` or `<img src="address">`.
PICTURE = re.compile(
    r"""!\[[^\]\n]{0,500}\]\(\s*<?(?P<markdown>[^)>\n"]+?)>?(?:\s"[^"\n]*")?\)"""
    r"""|<img\s[^>]{0,500}?src=["'](?P<html>[^"'\n]+)["'][^>]{0,500}>""",
    re.I,
)


def address_of(picture: re.Match[str]) -> str:
    return (picture["markdown"] or picture["html"]).strip()


def as_attachment(name: str, content: bytes) -> dict[str, str]:
    kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
    return {kind: base64.b64encode(content).decode()}
