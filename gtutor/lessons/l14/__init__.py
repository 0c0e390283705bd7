"""Lesson 14: Predicting links."""
