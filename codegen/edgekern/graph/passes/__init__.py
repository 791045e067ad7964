"""One file for each pass. `graph/pipeline.py` has their order."""
