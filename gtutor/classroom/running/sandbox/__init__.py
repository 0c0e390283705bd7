"""Keep a submission from the instructor's files and the network. The system enforces it.

`policy.py` says what a submission may have, and `linux.py` and `macos.py` tell the system so.
"""
