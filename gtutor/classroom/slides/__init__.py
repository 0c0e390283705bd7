"""A lesson as slides: `outline.py` chooses what goes on each, and `deck.py` writes the page."""
