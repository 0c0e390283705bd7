"""From a master to what students get: handouts, lectures and the course's folder."""
