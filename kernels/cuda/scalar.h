// What generated device code computes with, in namespace edgekern::gpu: the names that
// emit/tile/spelling.py prints, 16-byte accesses, and shuffles within a warp.
//
// It avoids cuda_fp16.h and libcu++, which would double the time that nvcc takes for a kernel.
#pragma once

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error "edgekern's kernels need sm_80 or newer: name no older GPU in CMAKE_CUDA_ARCHITECTURES"
#endif

#include "cuda/scalar/arithmetic.h"
#include "cuda/scalar/formats.h"
#include "cuda/scalar/math.h"
#include "cuda/scalar/packed.h"
#include "cuda/scalar/warps.h"
