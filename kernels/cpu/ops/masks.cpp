// Operators that go through the nonzero elements of a tensor, in logical order.
#include "cpu/dtypes.h"
#include "cpu/movement/flattened.h"
#include "cpu/movement/lookup.h"
#include "cpu/movement/nonzeros.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using cpu::View;

// Broadcasts `self` and `mask` together.
bool check_masked(KernelContext& context, View& self, View& mask, const Tensor& out) {
  EDGEKERN_CHECK(context, mask.dtype() == ScalarType::Bool && self.dtype() == out.dtype(),
                 InvalidType, false, "mask must be Bool, and self and out of one dtype");
  const cpu::Shape shape = cpu::Shape(self.shape()).broadcast(mask.shape().sizes());
  EDGEKERN_CHECK(context, self.expand(shape) && mask.expand(shape) && shape.numel() < PTRDIFF_MAX,
                 InvalidArgument, false, "self and mask do not broadcast together");
  return true;
}

// Calls move(offsets in `sparse` where the mask is true, offsets of the next elements of `packed`,
// how many), until `total` are done.
template <typename Move>
void pair_selected(const View& mask, const View& sparse, const View& packed, ptrdiff_t total,
                   const Move& move) {
  if (total == 0) return;
  const cpu::Flattened flat_sparse(sparse), flat_packed(packed);
  ptrdiff_t in_sparse[cpu::kPlacesAtOnce], in_packed[cpu::kPlacesAtOnce];
  for (ptrdiff_t done = 0, scanned = 0; done < total; done += cpu::kPlacesAtOnce) {
    const ptrdiff_t count =
        find_true(mask, scanned, in_sparse, cpu::lesser(cpu::kPlacesAtOnce, total - done));
    flat_sparse.locate(in_sparse, count);
    flat_packed.list_offsets({done, done + count}, in_packed);
    move(in_sparse, in_packed, count);
  }
}

}  // namespace

Tensor& masked_select_out(KernelContext& context, const Tensor& self, const Tensor& mask,
                          Tensor& out) {
  View from(self), flags(mask);
  if (!check_masked(context, from, flags, out)) return out;
  const ptrdiff_t total = count_nonzeros(flags);
  if (!cpu::resize_output(context, out, {total})) return out;
  const View to(out);
  cpu::Mover* const mover = cpu::assigning_mover(out.dtype());
  pair_selected(flags, from, to, total, [&](auto* selected, auto* packed, ptrdiff_t count) {
    mover(from.data(), to.data(), {selected, packed, count}, {});
  });
  return out;
}

Tensor& masked_scatter_out(KernelContext& context, const Tensor& self, const Tensor& mask,
                           const Tensor& source, Tensor& out) {
  EDGEKERN_CHECK(context, source.dtype() == out.dtype(), InvalidType, out,
                 "source and out must have one dtype");
  View kept(self), flags(mask);
  if (!check_masked(context, kept, flags, out)) return out;
  const ptrdiff_t total = count_nonzeros(flags);
  EDGEKERN_CHECK(context, total <= source.numel(), InvalidArgument, out,
                 "source has fewer elements than mask selects");
  if (!copy_to_output(context, kept, out)) return out;
  const View from(source), to(out);
  cpu::Mover* const mover = cpu::assigning_mover(out.dtype());
  pair_selected(flags, to, from, total, [&](auto* selected, auto* packed, ptrdiff_t count) {
    mover(from.data(), to.data(), {packed, selected, count}, {});
  });
  return out;
}

Tensor& nonzero_out(KernelContext& context, const Tensor& self, Tensor& out) {
  EDGEKERN_CHECK(context, cpu::is_number(self.dtype()) && out.dtype() == ScalarType::Long,
                 InvalidType, out, "self must hold numbers, and out must be Long");
  const View values(self);
  if (!cpu::resize_output(context, out, {count_nonzeros(values), self.dim()})) return out;
  EDGEKERN_CHECK(context, !cpu::overlap(self, out), InvalidArgument, out, "self overlaps out");
  list_nonzeros(values, out);
  return out;
}

}  // namespace edgekern::native
