"""`python -m edgekern.compat.executorch.NAME` replaces ExecuTorch's tool of that name."""
