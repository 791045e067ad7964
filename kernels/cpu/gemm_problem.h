// A float matrix product, as plain data.
#pragma once

#include "cpu/basics.h"

namespace edgekern::cpu {

// What becomes of each sum of products: activation(alpha * sum + beta * bias).
struct Epilogue {
  float alpha = 1;
  float beta = 1;
  // Optional. It may be the output itself.
  Matrix<const float> bias;
  Activation activation;
};

// Writes a block of B as panels of `width` columns, one after the other. A panel holds its rows
// in order, `width` floats each. The columns that fill up the last vector must be set too, to any
// ordinary value. `data` is that of the product's `b`.
using PackPanels = void (*)(const void* layout, const float* data, Range rows, Range columns,
                            ptrdiff_t width, float* panels);

// How many products there are, and the strides from each one's matrices to the next one's.
struct GemmBatch {
  ptrdiff_t count = 1;
  ptrdiff_t a = 0, b = 0, c = 0, bias = 0;
};

// C[m, n] = epilogue(A[m, k] B[k, n]). C overlaps neither A nor B.
struct Gemm {
  ptrdiff_t m = 0, n = 0, k = 0;
  Matrix<const float> a, b;
  Matrix<float> c;
  Epilogue epilogue;
  GemmBatch batch = {};
  // When given, stands in for the strides of `b`: a matrix that is never stored whole, such as
  // image patches.
  PackPanels pack_b = nullptr;
  const void* b_layout = nullptr;
};

}  // namespace edgekern::cpu
