"""One file for each section. Its name is the section's, and its class's docstring introduces it."""
