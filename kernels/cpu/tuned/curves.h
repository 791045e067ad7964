// The curves of an Activation. The build generates them from kernels/python/pointwise.py.
#pragma once

#include "cpu/basics.h"
#include "cpu/isa.h"

namespace edgekern::cpu {

EDGEKERN_FOR_EACH_ISA(void gelu_line(float* values, ptrdiff_t count);
                      void sigmoid_line(float* values, ptrdiff_t count);
                      void silu_line(float* values, ptrdiff_t count);
                      void tanh_line(float* values, ptrdiff_t count);)

}  // namespace edgekern::cpu
