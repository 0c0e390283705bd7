"""What the site offers to download: the learner's folder as a zip, and the wheel."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from gtutor.classroom.authoring.course_folder import write_course

ZIP = "gtutor.zip"


def write_downloads(root: Path, folder: Path) -> str:
    """Returns the wheel's name."""
    with tempfile.TemporaryDirectory() as scratch:
        write_course(Path(scratch, "gtutor"))
        shutil.make_archive(str((folder / ZIP).with_suffix("")), "zip", scratch)
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory"]
    subprocess.run([*build, folder], cwd=root, check=True, capture_output=True)
    return next(folder.glob("*.whl")).name


def with_downloads(page: str, folder: str, wheel: str) -> str:
    """Words between <!--zip--> and <!--/zip--> become a link, and likewise for the wheel."""
    for kind, name in (("zip", ZIP), ("wheel", wheel)):
        link = rf'<a href="{folder}/{name}" download>\1</a>'
        page = re.sub(rf"<!--{kind}-->(.+?)<!--/{kind}-->", link, page)
    return page
