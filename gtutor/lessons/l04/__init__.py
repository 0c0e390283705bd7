"""Lesson 4: Kernel decomposition."""
