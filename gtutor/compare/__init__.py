"""Models × data sets × seeds on one budget: the grid, its file, and a Dask cluster."""
