"""Lesson 2: A transformer layer."""
