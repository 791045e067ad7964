// Operators that put a border round their input, or in place of a part of it.
#include "cpu/movement/converting_copy.h"
#include "cpu/strided_copy.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using cpu::View;

// A negative side crops.
struct Sides {
  int64_t before, after;
};

// The list starts with the last dimension.
Sides sides_of(IntArrayRef padding, const Tensor& self, ptrdiff_t dim) {
  const auto pair = static_cast<size_t>(self.dim() - 1 - dim);
  return {padding[2 * pair], padding[2 * pair + 1]};
}

ptrdiff_t first_padded_dim(IntArrayRef padding, const Tensor& self) {
  return self.dim() - static_cast<ptrdiff_t>(padding.size() / 2);
}

bool resize_padded(KernelContext& context, const Tensor& self, IntArrayRef padding,
                   const Tensor& out) {
  EDGEKERN_CHECK(context, self.dtype() == out.dtype(), InvalidType, false,
                 "the input and the output must have one dtype");
  for (const int64_t side : padding) {
    EDGEKERN_CHECK(context, side >= -INT32_MAX && side <= INT32_MAX, InvalidArgument, false,
                   "a padding is too large");
  }
  cpu::Shape shape(self.sizes());
  for (ptrdiff_t dim = first_padded_dim(padding, self); dim < self.dim(); ++dim) {
    const auto [before, after] = sides_of(padding, self, dim);
    shape.set(dim, shape[dim] + before + after);
  }
  return resize_output(context, out, shape);
}

// The step through the input, from one index of a border to the next.
enum Border { kReflected = -1, kReplicated = 0 };

// Narrows both views to what lies before the input (0), on it (1) or after it (2).
void narrow_to_zone(View& from, View& to, ptrdiff_t dim, int64_t before, Border border, int zone) {
  const int64_t size = from.size(dim), total = to.size(dim);
  const auto clamp = [total](int64_t index) {
    return index < 0 ? 0 : index > total ? total : index;
  };
  const int64_t bounds[] = {0, clamp(before), clamp(before + size), total};
  const int64_t first = bounds[zone], length = bounds[zone + 1] - first;
  const int64_t edge = zone == 2 ? size - 1 : 0, step = zone == 1 ? 1 : int{border};
  from.narrow(dim, edge + (first - before - edge) * step, length, step);
  to.narrow(dim, first, length);
}

// Each of the last three dimensions at most has three zones.
void copy_zones(KernelContext& context, const View& from, const View& to, const int64_t* sides,
                ptrdiff_t dims, Border border) {
  if (dims == 0) return void(copy(context, from, to));
  const ptrdiff_t dim = from.rank() - dims;
  for (const int zone : {1, 0, 2}) {
    View source = from, target = to;
    narrow_to_zone(source, target, dim, sides[2 * dims - 2], border, zone);
    if (target.size(dim) > 0) copy_zones(context, source, target, sides, dims - 1, border);
  }
}

Tensor& pad_from_edges(KernelContext& context, const Tensor& self, IntArrayRef padding,
                       ptrdiff_t dims, Border border, Tensor& out) {
  EDGEKERN_CHECK(context, padding.size() == static_cast<size_t>(2 * dims), InvalidArgument, out,
                 "padding must have two values for each padded dimension");
  EDGEKERN_CHECK(context, self.dim() == dims + 1 || self.dim() == dims + 2, InvalidArgument, out,
                 "self must have channels, the padded dimensions and perhaps a batch");
  for (ptrdiff_t dim = self.dim() - dims - 1; dim < self.dim(); ++dim) {
    EDGEKERN_CHECK(context, self.size(dim) > 0, InvalidArgument, out,
                   "only the batch may be empty");
    if (border != kReflected || dim < self.dim() - dims) continue;
    const auto [before, after] = sides_of(padding, self, dim);
    EDGEKERN_CHECK(context, before < self.size(dim) && after < self.size(dim), InvalidArgument, out,
                   "a padding must be less than the size of its dimension");
  }
  if (resize_padded(context, self, padding, out)) {
    copy_zones(context, self, out, padding.data(), dims, border);
  }
  return out;
}

}  // namespace

Tensor& constant_pad_nd_out(KernelContext& context, const Tensor& self, IntArrayRef pad,
                            const Scalar& value, Tensor& out) {
  EDGEKERN_CHECK(context, pad.size() % 2 == 0 && pad.size() / 2 <= self.sizes().size(),
                 InvalidArgument, out, "pad must have two values for each of some dimensions");
  if (!resize_padded(context, self, pad, out)) return out;
  View kept(self), inside(out);
  bool has_border = false;
  for (ptrdiff_t dim = first_padded_dim(pad, self); dim < self.dim(); ++dim) {
    const auto [before, after] = sides_of(pad, self, dim);
    const int64_t start = before < 0 ? -before : 0, end = self.size(dim) + (after < 0 ? after : 0);
    EDGEKERN_CHECK(context, start <= end, InvalidArgument, out, "pad crops more than there is");
    kept.narrow(dim, start, end - start);
    has_border |= before > 0 || after > 0;
  }
  cpu::Element element;
  if (has_border && !make_element(context, out.dtype(), value, element)) return out;

  for (ptrdiff_t dim = first_padded_dim(pad, self); dim < self.dim(); ++dim) {
    const auto [before, after] = sides_of(pad, self, dim);
    const ptrdiff_t start = before > 0 ? before : 0, size = kept.size(dim);
    if (before > 0) fill(context, View(inside).narrow(dim, 0, start), &element);
    if (after > 0) fill(context, View(inside).narrow(dim, start + size, after), &element);
    inside.narrow(dim, start, size);
  }
  copy(context, kept, inside);
  return out;
}

#define EDGEKERN_DEFINE(name, dims, border)                                                    \
  Tensor& name(KernelContext& context, const Tensor& self, IntArrayRef padding, Tensor& out) { \
    return pad_from_edges(context, self, padding, dims, border, out);                          \
  }
EDGEKERN_DEFINE(reflection_pad1d_out, 1, kReflected)
EDGEKERN_DEFINE(reflection_pad2d_out, 2, kReflected)
EDGEKERN_DEFINE(reflection_pad3d_out, 3, kReflected)
EDGEKERN_DEFINE(replication_pad1d_out, 1, kReplicated)
EDGEKERN_DEFINE(replication_pad2d_out, 2, kReplicated)
EDGEKERN_DEFINE(replication_pad3d_out, 3, kReplicated)
#undef EDGEKERN_DEFINE

Tensor& tril_out(KernelContext& context, const Tensor& self, int64_t diagonal, Tensor& out) {
  EDGEKERN_CHECK(context, self.dim() >= 2, InvalidArgument, out,
                 "self must have at least two dimensions");
  if (!cpu::copy_to_output(context, self, out) || out.numel() == 0) return out;
  const View whole(out);
  const ptrdiff_t down = whole.rank() - 2, across = down + 1;
  const ptrdiff_t rows = whole.size(down), columns = whole.size(across);
  cpu::LoopNest matrices;
  for (ptrdiff_t dim = 0; dim < down; ++dim) matrices.add({whole.size(dim), 0, whole.stride(dim)});

  const cpu::Element zero;
  matrices.for_each([&](ptrdiff_t, ptrdiff_t matrix) {
    for (ptrdiff_t row = 0; row < rows && diagonal < columns - 1 - row; ++row) {
      const ptrdiff_t kept = diagonal < -row ? 0 : row + diagonal + 1;
      const ptrdiff_t first = matrix + row * whole.stride(down) + kept * whole.stride(across);
      cpu::copy_line(zero.bytes, whole.element(first), whole.element_size(),
                     {columns - kept, 0, whole.stride(across)});
    }
  });
  return out;
}

}  // namespace edgekern::native
