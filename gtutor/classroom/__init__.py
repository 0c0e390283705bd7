"""Assignments. A master makes an `Assignment`; in a student's notebook a `Handout` stands in."""

from gtutor.classroom._assignment import Assignment, Problem
from gtutor.classroom._handout import Handout
from gtutor.exercises._exercise import Draw

__all__ = ["Assignment", "Draw", "Handout", "Problem"]
