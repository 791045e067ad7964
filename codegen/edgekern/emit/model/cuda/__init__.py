"""A model for a CUDA device: its kernels, and the host code that launches them."""
