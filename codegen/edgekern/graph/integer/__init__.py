"""Layers on 8-bit integers. docs/integer.md describes them."""
