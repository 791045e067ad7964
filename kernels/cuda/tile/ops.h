// All that a Python kernel needs once it is compiled for CUDA. Only nvcc can read it.
#pragma once

#include "cuda/scalar.h"
#include "cuda/tile/atomics.h"
#include "cuda/tile/dot.h"
#include "cuda/tile/elements.h"
#include "cuda/tile/memory.h"
#include "cuda/tile/program.h"
#include "cuda/tile/run.h"
#include "cuda/tile/warpgroups.h"
