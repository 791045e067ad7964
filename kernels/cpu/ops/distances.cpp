#include "cpu/reduce/reducers.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

bool check_points(KernelContext& context, const Tensor& points, double p, const Tensor& out) {
  EDGEKERN_CHECK(context, cpu::is_floating(out.dtype()) && points.dtype() == out.dtype(),
                 InvalidType, false, "all tensors must have one floating dtype");
  EDGEKERN_CHECK(context, points.dim() >= 2, InvalidArgument, false,
                 "the points must be the rows of a matrix");
  EDGEKERN_CHECK(context, p >= 0, InvalidArgument, false, "p is negative or NaN");
  return true;
}

cpu::Shape batch_of(const Tensor& points) {
  return ArrayRef<SizesType>(points.sizes().data(), points.sizes().size() - 2);
}

}  // namespace

// compute_mode only tells PyTorch whether it may take a faster but less accurate way.
Tensor& cdist_out(KernelContext& context, const Tensor& x1, const Tensor& x2, double p,
                  std::optional<int64_t> compute_mode, Tensor& out) {
  if (!check_points(context, x1, p, out) || !check_points(context, x2, p, out)) return out;
  const int64_t mode = compute_mode.value_or(0), features = x1.sizes().back();
  EDGEKERN_CHECK(context, mode >= 0 && mode <= 2, InvalidArgument, out,
                 "compute_mode must be 0, 1 or 2");
  EDGEKERN_CHECK(context, x2.sizes().back() == features, InvalidArgument, out,
                 "the rows of x1 and x2 differ in length");
  const cpu::Shape batch = batch_of(x1).broadcast(batch_of(x2).sizes());
  const int64_t rows1 = x1.size(x1.dim() - 2), rows2 = x2.size(x2.dim() - 2);
  cpu::View a(x1), b(x2);
  EDGEKERN_CHECK(context,
                 batch.ok() && a.expand(cpu::Shape(batch).append(rows1).append(features)) &&
                     b.expand(cpu::Shape(batch).append(rows2).append(features)),
                 InvalidArgument, out, "the batch dimensions of x1 and x2 do not broadcast");
  if (cpu::resize_output(context, out, cpu::Shape(batch).append(rows1).append(rows2))) {
    cpu::cross_distances(context, a, b, p, out);
  }
  return out;
}

Tensor& pdist_out(KernelContext& context, const Tensor& self, double p, Tensor& out) {
  if (!check_points(context, self, p, out)) return out;
  EDGEKERN_CHECK(context, self.dim() == 2, InvalidArgument, out, "self must be a matrix");
  const int64_t rows = self.size(0);
  if (cpu::resize_output(context, out, {rows * (rows - 1) / 2})) {
    cpu::pair_distances(context, self, p, out);
  }
  return out;
}

}  // namespace edgekern::native
