"""Lesson 1: Sparse attention."""
