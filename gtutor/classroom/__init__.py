"""Assignments. A master makes an `Assignment`; in a student's notebook a `Handout` stands in."""

from gtutor.classroom.authoring.problems import Assignment, Problem
from gtutor.classroom.handout import Handout
from gtutor.exercises.exercise import Draw

__all__ = ["Assignment", "Draw", "Handout", "Problem"]
