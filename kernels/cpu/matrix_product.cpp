#include "cpu/matrix_product.h"

#include "cpu/checks.h"
#include "cpu/gemm.h"

namespace edgekern::cpu {
namespace {

// The last two dimensions, which repeat where the tensor lacks them or has only one index.
Operand operand_of(const Tensor& tensor, bool broadcasts = false) {
  const Strides strides = tensor.strides();
  const auto stride = [&](size_t from_end) -> ptrdiff_t {
    if (from_end > strides.size()) return 0;
    const size_t dim = strides.size() - from_end;
    return broadcasts && tensor.sizes()[dim] == 1 ? 0 : strides[dim];
  };
  return {{tensor.mutable_data_ptr(), stride(2), stride(1)}, stride(3)};
}

}  // namespace

bool describe_matrix_product(KernelContext& context, const MatrixProductCall& call,
                             ScalarType dtype, Tensor& out, BlockedProduct& product) {
  const Tensor &a = call.a, &b = call.b;
  EDGEKERN_CHECK(context,
                 a.dtype() == dtype && b.dtype() == dtype && out.dtype() == dtype &&
                     (!call.addend || call.addend->dtype() == dtype),
                 InvalidType, false, "every tensor must have the kernel's dtype");
  const ptrdiff_t rank = call.rank, row = rank - 2, column = rank - 1;
  EDGEKERN_CHECK(context,
                 a.dim() == rank && b.dim() == rank && a.size(column) == b.size(row) &&
                     (rank == 2 || a.size(0) == b.size(0)),
                 InvalidArgument, false, "the factors' shapes do not fit this product");
  SizesType sizes[3] = {a.sizes()[0], a.sizes()[1]};
  sizes[column] = b.sizes().back();
  const ArrayRef<SizesType> shape(sizes, static_cast<size_t>(rank));
  EDGEKERN_CHECK(context, !call.addend || broadcasts_to(call.addend->sizes(), shape),
                 InvalidArgument, false, "self does not broadcast to the product");
  EDGEKERN_CHECK_RESIZE(context, false, out, shape);
  if (out.numel() == 0) return false;

  product.items = rank == 2 ? 1 : sizes[0];
  product.m = sizes[row];
  product.n = sizes[column];
  product.k = call.alpha.to<double>() == 0 ? 0 : a.size(column);
  product.a = operand_of(a);
  product.b = operand_of(b);
  product.c = operand_of(out);
  if (call.addend && call.beta.to<double>() != 0) product.bias = operand_of(*call.addend, true);
  product.alpha = product.k == 0 ? 1 : call.alpha;
  product.beta = call.beta;
  return true;
}

void multiply_float_matrices(KernelContext& context, const BlockedProduct& given) {
  if constexpr (kForSize) return BlockedPlan(context, float_arithmetic(), given).run(given);
  Gemm product;
  product.m = given.m;
  product.n = given.n;
  product.k = given.k;
  product.a = typed<const float>(given.a.matrix);
  product.b = typed<const float>(given.b.matrix);
  product.c = typed<float>(given.c.matrix);
  product.epilogue = {
      given.alpha.to<float>(), given.beta.to<float>(), typed<const float>(given.bias.matrix), {}};
  product.batch = {given.items, given.a.item_stride, given.b.item_stride, given.c.item_stride};
  gemm(context, product);
}

}  // namespace edgekern::cpu
