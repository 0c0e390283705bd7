"""Lesson 9: Fused attention."""
