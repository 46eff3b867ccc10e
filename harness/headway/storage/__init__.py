"""The run directory: each launch's files, the manifest and results.csv."""
