"""From a download to submissions: the files, the roster, and whose each file is."""
