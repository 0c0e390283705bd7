"""Tables that gtutor writes for people: predictions beside their rows, as safe CSV."""
