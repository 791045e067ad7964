"""Streams constants from a slow memory, while earlier steps compute."""
