"""The files of ExecuTorch's generator tools, under their names and in their formats."""
