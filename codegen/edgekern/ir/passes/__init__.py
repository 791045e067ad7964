"""Passes over the tile IR that suit every target. Each changes a function's body in place."""
