#include "cpu/reduce/arguments.h"

#include "cpu/checks.h"

namespace edgekern::cpu {

ReducedDims::ReducedDims(KernelContext& context, const Tensor& self,
                         std::optional<IntArrayRef> dims)
    : context_(context), self_(self) {
  if (!dims || dims->empty()) return;
  dims_ = 0;
  for (const int64_t given : *dims) {
    const ptrdiff_t dim = wrap_dim(given, self.dim());
    EDGEKERN_CHECK(context, dim >= 0, InvalidArgument, , "dim is out of range");
    EDGEKERN_CHECK(context, !has_dim(dims_, dim), InvalidArgument, , "dim names a dimension twice");
    dims_ |= only_dim(dim);
  }
}

bool ReducedDims::resize(const Tensor& out, bool keepdim) const {
  Shape shape;
  for (ptrdiff_t dim = 0; dim < self_.dim(); ++dim) {
    if (!has_dim(dims_, dim)) {
      shape.append(self_.size(dim));
    } else if (keepdim) {
      shape.append(1);
    }
  }
  return context_.ok() && resize_output(context_, out, shape);
}

bool ReducedDims::have_elements() const {
  for (ptrdiff_t dim = 0; dim < self_.dim(); ++dim) {
    EDGEKERN_CHECK(context_, !has_dim(dims_, dim) || self_.size(dim) > 0, InvalidArgument, false,
                   "a dimension to be reduced is empty");
  }
  return context_.ok();
}

}  // namespace edgekern::cpu
