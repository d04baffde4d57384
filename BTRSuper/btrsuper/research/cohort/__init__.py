"""Many studies through the one pipeline, on Dask."""
