"""Lesson 15: Graphs too large for one step."""
