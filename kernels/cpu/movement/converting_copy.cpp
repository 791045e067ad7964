#include "cpu/movement/converting_copy.h"

#include "cpu/convert.h"
#include "cpu/strided_copy.h"

namespace edgekern::cpu {

bool convert(KernelContext& context, const View& from, const View& to) {
  if (from.dtype() == to.dtype()) return copy(context, from, to);
  EDGEKERN_CHECK(context, is_number(from.dtype()) && is_number(to.dtype()), InvalidType, false,
                 "only Bool, integers, floats and complex numbers can be converted");
  LoopNest loops;
  const Pairing pairing = pair_up(context, from, to, loops);
  if (pairing != Pairing::ready) return pairing != Pairing::failed;

  share_nest(context, loops, [&](ptrdiff_t from_start, ptrdiff_t to_start, LoopNest& part) {
    const Loop line = part.remove_innermost();
    part.for_each([&](ptrdiff_t from_offset, ptrdiff_t to_offset) {
      convert_run(from.dtype(), from.element(from_start + from_offset), line.from_stride,
                  to.dtype(), to.element(to_start + to_offset), line.to_stride, line.size);
    });
  });
  return true;
}

bool make_element(KernelContext& context, ScalarType dtype, const Scalar& value, Element& element) {
  EDGEKERN_CHECK(context, is_number(dtype), InvalidType, false,
                 "a value needs a dtype of Bool, integers, floats or complex numbers");
  EDGEKERN_CHECK(context, scalar_fits(dtype, value), InvalidArgument, false,
                 "the value is beyond the range of the dtype");
  write_scalar(dtype, element.bytes, value);
  return true;
}

}  // namespace edgekern::cpu
