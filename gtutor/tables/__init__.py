"""People's tables: a network's files to read, and predictions to write beside their rows."""

from gtutor.tables.networks import read_network

__all__ = ["read_network"]
