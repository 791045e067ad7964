// Copies and fills that change the dtype. They link the converters, which cpu/view.h does not.
#pragma once

#include "cpu/view.h"
#include "edgekern/scalar.h"

namespace edgekern::cpu {

// As `copy`, but casts between any two dtypes of numbers.
bool convert(KernelContext& context, const View& from, const View& to);

// Room for one element of any dtype.
struct Element {
  alignas(8) char bytes[16] = {};
};

// Casts `value`, or fails the call and returns false if the dtype cannot hold it.
[[nodiscard]] bool make_element(KernelContext& context, ScalarType dtype, const Scalar& value,
                                Element& element);

}  // namespace edgekern::cpu
