"""The runs behind data/results/ and data/checkpoints/. `python -m experiments --help` lists them.

The file lessonNN_NAME.py makes the table of that name. It has two functions:

- `jobs(done)` lists what to run, each as `row`'s arguments by name. `done` are the rows so far.
- `row(**job)` runs one job. The table's row is the job, followed by what this returns.

A file that measures speed sets `ALONE = True`, and then runs by itself, with every thread.
"""
