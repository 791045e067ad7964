"""Convolutions and pools: their nodes, and the ways in which each can be computed."""
