"""Lesson 3: A graph transformer on molhiv."""
