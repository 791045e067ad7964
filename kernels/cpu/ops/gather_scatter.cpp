// Operators whose index has one entry for each element that they move.
#include "cpu/movement/converting_copy.h"
#include "cpu/movement/dims.h"
#include "cpu/movement/lookup.h"
#include "edgekern/kernel.h"

namespace edgekern::native {
namespace {

using cpu::View;

// Narrows `view` to the shape of `index`. Along `free_dim`, if any, it repeats its start instead.
bool fit_to_index(KernelContext& context, View& view, const Tensor& index, ptrdiff_t free_dim) {
  View places(index);
  EDGEKERN_CHECK(context, view.at_least_1d().rank() == places.at_least_1d().rank(), InvalidArgument,
                 false, "index must have the rank of the tensors that it indexes");
  for (ptrdiff_t dim = 0; dim < view.rank(); ++dim) {
    EDGEKERN_CHECK(context, dim == free_dim || places.size(dim) <= view.size(dim), InvalidArgument,
                   false, "index is larger than a tensor that it indexes");
    view.narrow(dim, 0, places.size(dim), dim != free_dim);
  }
  if (index.dim() == 0) view.select(0, 0);
  return true;
}

// Calls use(lookup), where each entry of `index` replaces its own position along `dim`.
template <typename Use>
void with_lookup(KernelContext& context, View table, ptrdiff_t dim, const Tensor& index,
                 const Use& use) {
  EDGEKERN_CHECK(context, cpu::is_index(index), InvalidType, , "index must be Long or Int");
  const std::optional<Tensor> indices[] = {index};
  cpu::Lookup lookup(table.at_least_1d(), indices, dim);
  lookup.positions = {0, index.dim()};
  if (fit_to_index(context, lookup.spread, index, dim)) use(lookup);
}

// As in PyTorch, an empty index need fit nothing.
Tensor& scatter(KernelContext& context, const Tensor& self, int64_t dim, const Tensor& index,
                View source, cpu::Mover* mover, Tensor& out) {
  if (!cpu::check_dim(context, dim, self.dim())) return out;
  if (index.numel() == 0) {
    cpu::copy_to_output(context, self, out);
  } else if (fit_to_index(context, source, index, -1) &&
             cpu::resize_output(context, out, self.sizes())) {
    with_lookup(context, out, dim, index, [&](const cpu::Lookup& lookup) {
      write_table(context, lookup, self, source, mover, out);
    });
  }
  return out;
}

}  // namespace

Tensor& gather_out(KernelContext& context, const Tensor& self, int64_t dim, const Tensor& index,
                   bool /*sparse_grad*/, Tensor& out) {
  if (!cpu::check_dim(context, dim, self.dim()) ||
      !cpu::resize_output(context, out, index.sizes()) || index.numel() == 0) {
    return out;
  }
  with_lookup(context, self, dim, index,
              [&](const cpu::Lookup& lookup) { read_table(context, lookup, out); });
  return out;
}

Tensor& scatter_src_out(KernelContext& context, const Tensor& self, int64_t dim,
                        const Tensor& index, const Tensor& src, Tensor& out) {
  return scatter(context, self, dim, index, src, cpu::assigning_mover(out.dtype()), out);
}

Tensor& scatter_value_out(KernelContext& context, const Tensor& self, int64_t dim,
                          const Tensor& index, const Scalar& value, Tensor& out) {
  cpu::Element element;
  View source(out.dtype(), &element, {});
  if (!make_element(context, out.dtype(), value, element) || !source.expand(index.sizes())) {
    return out;
  }
  return scatter(context, self, dim, index, source, cpu::assigning_mover(out.dtype()), out);
}

Tensor& scatter_add_out(KernelContext& context, const Tensor& self, int64_t dim,
                        const Tensor& index, const Tensor& src, Tensor& out) {
  return scatter(context, self, dim, index, src, cpu::adding_mover(out.dtype()), out);
}

}  // namespace edgekern::native
