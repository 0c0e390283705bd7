"""Run submissions under limits, and judge what they return."""
