"""The C++ of a compiled model."""
