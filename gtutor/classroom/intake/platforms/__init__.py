"""One adapter for each learning platform. docs/grading.md says what each rests on."""

from gtutor.classroom.intake.platforms.base import Plain, Platform, Upload
from gtutor.classroom.intake.platforms.blackboard import Blackboard
from gtutor.classroom.intake.platforms.brightspace import Brightspace
from gtutor.classroom.intake.platforms.canvas import Canvas
from gtutor.classroom.intake.platforms.moodle import Moodle

# The first that knows a roster or a file has it, so those with the plainest signs come first.
PLATFORMS: list[Platform] = [Brightspace(), Moodle(), Blackboard(), Canvas()]
PLAIN = Plain()

__all__ = ["PLAIN", "PLATFORMS", "Platform", "Upload"]
