"""What the rest of the library stands on: grouped sums, checks of numbers, threads and files."""
