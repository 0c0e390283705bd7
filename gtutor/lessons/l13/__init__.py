"""Lesson 13: Pre-training."""
