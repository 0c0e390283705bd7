"""Confine this process on macOS, through the library behind `sandbox-exec`."""

import ctypes
import json
from pathlib import Path

PROFILE = """(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.")
  (sysctl-name-prefix "kern.os") (sysctl-name "kern.version" "kern.hostname" "kern.argmax"))
(allow file-read* (literal "/") {readable})
(allow file-read* file-write* (literal "/dev/null") {scratch})
"""


def confine(readable: list[str], scratch: Path) -> None:
    def under(path: object) -> str:
        return f"(subpath {json.dumps(str(path), ensure_ascii=False)})"

    profile = PROFILE.format(readable=" ".join(map(under, readable)), scratch=under(scratch))
    error = ctypes.c_char_p()
    system = ctypes.CDLL("/usr/lib/libSystem.B.dylib")
    if system.sandbox_init(profile.encode(), ctypes.c_uint64(0), ctypes.byref(error)):
        raise OSError(f"macOS refuses the sandbox's rules: {error.value!r}")
