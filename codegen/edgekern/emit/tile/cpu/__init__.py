"""The CPU back end: tile IR to SIMD C++, over the headers in kernels/tile/."""
