"""From someone's file of molecules to a Dataset. `reader.py` is the way in."""
