"""Lesson 5: Distances through anchors."""
