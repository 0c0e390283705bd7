"""Lesson 8: Your own molecules."""
