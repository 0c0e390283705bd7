"""From results to grades: the table, the marks, the pages and Gradescope."""
