"""The CUDA back end: tile IR to CUDA C++, over the headers in kernels/cuda/tile/."""
