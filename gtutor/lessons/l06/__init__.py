"""Lesson 6: Structure-aware attention."""
