"""People's files of molecules: reading them, and writing predictions beside their rows."""
