// The kernels of ops.yaml and eager_only.yaml. They go by logical index, and so take any dim order.
#include <edgekern/kernel.h>

#include <algorithm>
#include <cstring>

namespace bridge::native {

using namespace edgekern;

namespace {

ptrdiff_t offset(const Tensor& tensor, ptrdiff_t index) {
  ptrdiff_t result = 0;
  for (ptrdiff_t dim = tensor.dim(); dim-- > 0; index /= tensor.size(dim)) {
    result += index % tensor.size(dim) * tensor.strides()[dim];
  }
  return result;
}

template <typename Action>
auto with_element(const Tensor& tensor, ptrdiff_t index, Action action) {
  const ptrdiff_t at = offset(tensor, index);
  switch (tensor.scalar_type()) {
    case ScalarType::Char: return action(tensor.mutable_data_ptr<int8_t>()[at]);
    case ScalarType::Int: return action(tensor.mutable_data_ptr<int32_t>()[at]);
    case ScalarType::Long: return action(tensor.mutable_data_ptr<int64_t>()[at]);
    case ScalarType::Double: return action(tensor.mutable_data_ptr<double>()[at]);
    default: return action(tensor.mutable_data_ptr<float>()[at]);
  }
}

double get(const Tensor& tensor, ptrdiff_t index) {
  return with_element(tensor, index, [](auto& element) { return static_cast<double>(element); });
}

void set(const Tensor& tensor, ptrdiff_t index, double value) {
  with_element(tensor, index, [=](auto& element) { element = value; });
}

template <typename Formula>
Tensor& fill(KernelContext& context, Tensor& out, ArrayRef<SizesType> sizes, Formula formula) {
  EDGEKERN_CHECK(context, resize_tensor(out, sizes) == Error::Ok, InvalidArgument, out,
                 "cannot resize out");
  for (ptrdiff_t i = 0; i < out.numel(); ++i) set(out, i, formula(i));
  return out;
}

}  // namespace

Tensor& scale_out(KernelContext& context, const Tensor& x, double f, Tensor& out) {
  EDGEKERN_CHECK(context, f != 0, InvalidArgument, out, "f must not be 0");
  return fill(context, out, x.sizes(), [&](ptrdiff_t i) { return get(x, i) * f; });
}

Tensor& copy_out(KernelContext& context, const Tensor& x, Tensor& out) {
  return scale_out(context, x, 1, out);
}

void convert_out(KernelContext& context, const Tensor& x, Tensor& out) {
  copy_out(context, x, out);
}

// Broadcasts `y` only along leading dimensions.
Tensor& add_out(KernelContext& context, const Tensor& x, const std::optional<Tensor>& y,
                const Scalar& alpha, Tensor& out) {
  return fill(context, out, x.sizes(), [&](ptrdiff_t i) {
    return get(x, i) + alpha.to<double>() * (y ? get(*y, i % y->numel()) : 1);
  });
}

std::tuple<Tensor&, Tensor&> row_max_out(KernelContext& context, const Tensor& x, Tensor& values,
                                         Tensor& indices) {
  const ArrayRef<SizesType> sizes(x.sizes().data(), x.sizes().size() - 1);
  const ptrdiff_t width = x.sizes().back();
  const auto row = [&](ptrdiff_t i) { return x.const_data_ptr<float>() + i * width; };
  const auto best = [&](ptrdiff_t i) { return std::max_element(row(i), row(i + 1)); };
  fill(context, values, sizes, [&](ptrdiff_t i) { return *best(i); });
  fill(context, indices, sizes, [&](ptrdiff_t i) { return best(i) - row(i); });
  return {values, indices};
}

Tensor& join_out(KernelContext& context, TensorList parts, Tensor& out) {
  SizesType sizes[] = {0};
  for (const Tensor part : parts) sizes[0] += part.numel();
  return fill(context, out, sizes, [&](ptrdiff_t i) {
    size_t part = 0;
    while (i >= parts[part].numel()) i -= parts[part++].numel();
    return get(parts[part], i);
  });
}

void cut_out(KernelContext& context, const Tensor& x, ArrayRef<int64_t> lengths, TensorList out) {
  ptrdiff_t next = 0;
  for (size_t part = 0; part < lengths.size(); ++part) {
    const SizesType sizes[] = {static_cast<SizesType>(lengths[part])};
    Tensor piece = out[part];
    fill(context, piece, sizes, [&](ptrdiff_t) { return get(x, next++); });
  }
}

Tensor& echo_out(KernelContext& context, int64_t n, bool b, std::string_view s,
                 const std::optional<Scalar>& v, ArrayRef<double> fs, ArrayRef<bool> bs,
                 ArrayRef<int64_t> pair, ScalarType dtype, std::optional<MemoryFormat> format,
                 Tensor& out) {
  const double numbers[] = {
      double(n),         double(b),       double(s.size()), v ? v->to<double>() : -1,     fs.back(),
      double(bs.back()), double(pair[1]), double(dtype),    format ? double(*format) : -1};
  const SizesType sizes[] = {9};
  return fill(context, out, sizes, [&](ptrdiff_t i) { return numbers[i]; });
}

void negate_(KernelContext& context, Tensor& x) { scale_out(context, x, -1, x); }

Tensor& accumulate_out(KernelContext& context, const Tensor& x, Tensor& total, Tensor& out) {
  return copy_out(context, add_out(context, x, total, 1, total), out);
}

// Gives the number of blocks that were aligned and kept their contents.
Tensor& scratch_out(KernelContext& context, int64_t blocks, int64_t size, Tensor& out) {
  char* taken[8];
  for (int64_t i = 0; i < blocks; ++i) {
    if (!(taken[i] = context.allocate<char>(size, 256))) return out;
    std::memset(taken[i], static_cast<int>(i), size);
  }
  int sound = 0;
  for (int64_t i = 0; i < blocks; ++i) {
    const bool is_aligned = reinterpret_cast<uintptr_t>(taken[i]) % 256 == 0;
    sound += is_aligned && std::count(taken[i], taken[i] + size, i) == size;
  }
  set(out, 0, sound);
  return out;
}

Tensor& twice_out(KernelContext& context, const Tensor& x, Tensor& out) {
  SizesType sizes[kMaxDim] = {};
  std::copy(x.sizes().begin(), x.sizes().end(), sizes);
  sizes[0] *= 2;
  return fill(context, out, {sizes, x.sizes().size()},
              [&](ptrdiff_t i) { return get(x, i % x.numel()); });
}

Tensor& off_by_one_out(KernelContext& context, const Tensor& x, Tensor& out) {
  return add_out(context, x, std::nullopt, 1, out);
}

Tensor& copy_bytes_out(KernelContext&, const Tensor& x, Tensor& out) {
  std::memcpy(out.mutable_data_ptr(), x.const_data_ptr(), x.nbytes());
  return out;
}

int64_t address(KernelContext&, const Tensor& x) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(x.const_data_ptr()));
}

Tensor identity(KernelContext&, const Tensor& x) { return x; }

}  // namespace bridge::native
