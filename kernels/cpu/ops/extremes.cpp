// The least and greatest elements, and where they are.
#include "cpu/checks.h"
#include "cpu/reduce/arguments.h"
#include "cpu/reduce/reducers.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using cpu::Extreme;

bool check_ordered_dtypes(KernelContext& context, const Tensor& self, const Tensor* values,
                          const Tensor* indices) {
  EDGEKERN_CHECK(context, cpu::is_real(self.dtype()) && self.dtype() < ScalarType::UInt16,
                 InvalidType, false, "self must be Bool, Byte, a signed integer or floating");
  EDGEKERN_CHECK(context, !values || values->dtype() == self.dtype(), InvalidType, false,
                 "the values must have the dtype of self");
  EDGEKERN_CHECK(context, !indices || indices->dtype() == ScalarType::Long, InvalidType, false,
                 "the indices must be Long");
  return true;
}

void find(KernelContext& context, Extreme extreme, const Tensor& self, IntArrayRef dim,
          bool keepdim, const Tensor* values, const Tensor* indices) {
  if (!check_ordered_dtypes(context, self, values, indices)) return;
  const cpu::ReducedDims dims(context, self, dim);
  if (dims.have_elements() && (!values || dims.resize(*values, keepdim)) &&
      (!indices || dims.resize(*indices, keepdim))) {
    cpu::find_extreme(context, self, dims, extreme, values, indices);
  }
}

IntArrayRef as_list(const std::optional<int64_t>& dim) {
  return dim ? IntArrayRef(&*dim, 1) : IntArrayRef();
}

}  // namespace

Tensor& amax_out(KernelContext& context, const Tensor& self, IntArrayRef dim, bool keepdim,
                 Tensor& out) {
  find(context, Extreme::greatest, self, dim, keepdim, &out, nullptr);
  return out;
}

Tensor& amin_out(KernelContext& context, const Tensor& self, IntArrayRef dim, bool keepdim,
                 Tensor& out) {
  find(context, Extreme::least, self, dim, keepdim, &out, nullptr);
  return out;
}

Tensor& max_all_out(KernelContext& context, const Tensor& self, Tensor& out) {
  return amax_out(context, self, {}, false, out);
}

Tensor& min_all_out(KernelContext& context, const Tensor& self, Tensor& out) {
  return amin_out(context, self, {}, false, out);
}

Tensor& argmax_out(KernelContext& context, const Tensor& self, std::optional<int64_t> dim,
                   bool keepdim, Tensor& out) {
  find(context, Extreme::greatest, self, as_list(dim), keepdim, nullptr, &out);
  return out;
}

Tensor& argmin_out(KernelContext& context, const Tensor& self, std::optional<int64_t> dim,
                   bool keepdim, Tensor& out) {
  find(context, Extreme::least, self, as_list(dim), keepdim, nullptr, &out);
  return out;
}

std::tuple<Tensor&, Tensor&> max_dim_out(KernelContext& context, const Tensor& self, int64_t dim,
                                         bool keepdim, Tensor& values, Tensor& indices) {
  find(context, Extreme::greatest, self, {&dim, 1}, keepdim, &values, &indices);
  return {values, indices};
}

std::tuple<Tensor&, Tensor&> min_dim_out(KernelContext& context, const Tensor& self, int64_t dim,
                                         bool keepdim, Tensor& values, Tensor& indices) {
  find(context, Extreme::least, self, {&dim, 1}, keepdim, &values, &indices);
  return {values, indices};
}

std::tuple<Tensor&, Tensor&> topk_out(KernelContext& context, const Tensor& self, int64_t k,
                                      int64_t dim, bool largest, bool /*sorted*/, Tensor& values,
                                      Tensor& indices) {
  const std::tuple<Tensor&, Tensor&> outs(values, indices);
  if (!check_ordered_dtypes(context, self, &values, &indices)) return outs;
  const ptrdiff_t wrapped = cpu::wrap_dim(dim, self.dim());
  EDGEKERN_CHECK(context, wrapped >= 0, InvalidArgument, outs, "dim is out of range");
  EDGEKERN_CHECK(context, k >= 0 && k <= (self.dim() > 0 ? self.size(wrapped) : 1), InvalidArgument,
                 outs, "k is negative or more than the size of dim");
  cpu::Shape shape(self.sizes());
  if (self.dim() > 0) shape.set(wrapped, k);
  if (cpu::resize_output(context, values, shape) && cpu::resize_output(context, indices, shape)) {
    cpu::find_top(context, self, wrapped, largest ? Extreme::greatest : Extreme::least, values,
                  indices);
  }
  return outs;
}

}  // namespace edgekern::native
