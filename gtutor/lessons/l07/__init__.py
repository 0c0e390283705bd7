"""Lesson 7: Checking the paper."""
