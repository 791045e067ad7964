// The converting path. Kernels read runs of any dtype into small buffers of a compute type, work on
// those, and write them back, so that code does not grow with the square of the dtypes.
//
// Every dtype here must satisfy is_number. Strides count elements, and may be 0 or negative.
// A source and its destination do not overlap.
#pragma once

#include "cpu/dtypes.h"

namespace edgekern::cpu {

// Casts are PyTorch's. Integers wrap; anything but zero is a true Bool; a complex number loses its
// imaginary part. A float that no integer holds, or NaN, gives what it gives in PyTorch on x86-64.

// to[i] = from[i * stride]
void read_run(ScalarType dtype, const void* from, ptrdiff_t stride, ptrdiff_t count, float* to);
void read_run(ScalarType dtype, const void* from, ptrdiff_t stride, ptrdiff_t count, double* to);
void read_run(ScalarType dtype, const void* from, ptrdiff_t stride, ptrdiff_t count, int64_t* to);
void read_run(ScalarType dtype, const void* from, ptrdiff_t stride, ptrdiff_t count,
              Complex<double>* to);

// to[i * stride] = from[i]
void write_run(ScalarType dtype, void* to, ptrdiff_t stride, ptrdiff_t count, const float* from);
void write_run(ScalarType dtype, void* to, ptrdiff_t stride, ptrdiff_t count, const double* from);
void write_run(ScalarType dtype, void* to, ptrdiff_t stride, ptrdiff_t count, const int64_t* from);
void write_run(ScalarType dtype, void* to, ptrdiff_t stride, ptrdiff_t count,
               const Complex<double>* from);

// to[i * to_stride] = from[i * from_stride], from any dtype to any other.
void convert_run(ScalarType from_dtype, const void* from, ptrdiff_t from_stride,
                 ScalarType to_dtype, void* to, ptrdiff_t to_stride, ptrdiff_t count);

// Stores a Scalar as one element.
void write_scalar(ScalarType dtype, void* to, const Scalar& value);

// The address of an element, given as an offset in the tensor's memory.
inline char* element_at(const Tensor& tensor, ptrdiff_t offset) {
  return tensor.mutable_data_ptr<char>() + offset * static_cast<ptrdiff_t>(tensor.element_size());
}

}  // namespace edgekern::cpu
