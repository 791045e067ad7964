"""Stands in for other projects' tools. Public as command lines only."""
