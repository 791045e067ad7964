"""Reads operator YAML and selection files into the model, keeping source positions. Internal."""
