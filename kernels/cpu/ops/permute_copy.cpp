#include "cpu/checks.h"
#include "cpu/strided_copy.h"
#include "edgekern/kernel.h"

namespace edgekern::native {

Tensor& permute_copy_out(KernelContext& context, const Tensor& self, IntArrayRef dims,
                         Tensor& out) {
  EDGEKERN_CHECK(context, self.dtype() == out.dtype(), InvalidType, out,
                 "self and out must have one dtype");
  const size_t rank = self.sizes().size();
  EDGEKERN_CHECK(context, dims.size() == rank, InvalidArgument, out,
                 "dims must name each dimension once");
  size_t sources[kMaxDim];
  SizesType sizes[kMaxDim] = {};
  uint32_t seen = 0;
  for (size_t i = 0; i < rank; ++i) {
    const ptrdiff_t dim = cpu::wrap_dim(dims[i], self.dim());
    EDGEKERN_CHECK(context, dim >= 0 && !(seen >> dim & 1), InvalidArgument, out,
                   "dims must name each dimension once");
    seen |= uint32_t{1} << dim;
    sources[i] = static_cast<size_t>(dim);
    sizes[i] = self.size(dim);
  }
  EDGEKERN_CHECK_RESIZE(context, out, out, {sizes, rank});
  if (out.numel() == 0) return out;

  const Strides from = self.strides(), to = out.strides();
  cpu::LoopNest loops;
  for (size_t i = 0; i < rank; ++i) loops.add({sizes[i], from[sources[i]], to[i]});
  cpu::strided_copy(context, self.const_data_ptr(), out.mutable_data_ptr(), out.element_size(),
                    loops);
  return out;
}

}  // namespace edgekern::native
