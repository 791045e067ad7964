#include "tile/launch.h"

#include "tile/grid.h"

namespace edgekern::tile {
namespace {

template <typename Values>
Ints to_ints(const Values& values) {
  Ints list{static_cast<int64_t>(values.size()), {}};
  for (size_t i = 0; i < values.size(); ++i) list.values[i] = values[i];
  return list;
}

bool has_zero(const Ints& list) {
  for (int64_t i = 0; i < list.size; ++i) {
    if (list.values[i] == 0) return true;
  }
  return false;
}

}  // namespace

Ints copy_of(IntArrayRef values) { return to_ints(values); }
Ints shape_of(const Tensor& tensor) { return to_ints(tensor.sizes()); }
Ints strides_of(const Tensor& tensor) { return to_ints(tensor.strides()); }

Ints slice(const Ints& list, int64_t start, int64_t stop) {
  const auto place = [&](int64_t index) {
    return index < 0 ? max<int64_t>(index + list.size, 0) : min(index, list.size);
  };
  Ints part{};
  for (int64_t i = place(start); i < place(stop); ++i) part.values[part.size++] = list.values[i];
  return part;
}

Ints concatenate(const Ints& a, const Ints& b) {
  Ints both = a;
  for (int64_t i = 0; i < b.size; ++i) both.values[both.size++] = b.values[i];
  return both;
}

bool operator==(const Ints& a, const Ints& b) {
  return IntArrayRef(a.values, static_cast<size_t>(a.size)) ==
         IntArrayRef(b.values, static_cast<size_t>(b.size));
}

bool product_fits(const Ints& list) {
  int64_t product = 1;
  for (int64_t i = 0; i < list.size; ++i) {
    if (__builtin_mul_overflow(product, list.values[i], &product)) return has_zero(list);
  }
  return true;
}

int64_t product_of(const Ints& list) {
  uint64_t product = 1;  // Unsigned, since it may wrap on the way to 0.
  for (int64_t i = 0; i < list.size; ++i) product *= static_cast<uint64_t>(list.values[i]);
  return static_cast<int64_t>(product);
}

bool overlap(const Tensor& a, const Tensor& b) {
  const Address end = min(address_of(a) + a.nbytes(), address_of(b) + b.nbytes());
  return max(address_of(a), address_of(b)) < end;
}

void refuse(KernelContext& context, const char* message) {
  context.fail(Error::InvalidArgument, message);
}

bool keep_apart(KernelContext& context, Tensor& input, const Tensor& output) {
  if (!overlap(input, output)) return true;
  edgekern_tensor copy = input.raw();
  copy.data = context.allocate_temp(input.nbytes());
  if (!copy.data) return false;
  __builtin_memcpy(copy.data, input.const_data_ptr(), input.nbytes());
  input = Tensor(copy);
  return true;
}

bool resize(KernelContext& context, const Tensor& output, const Ints& shape, const char* message) {
  SizesType sizes[kMaxDim];
  bool fits = true;
  for (int64_t i = 0; i < shape.size; ++i) {
    fits &= !__builtin_add_overflow(shape.values[i], 0, &sizes[i]);
  }
  if (fits && resize_tensor(output, {sizes, static_cast<size_t>(shape.size)}) == Error::Ok) {
    return true;
  }
  refuse(context, message);
  return false;
}

bool launch(KernelContext& context, const Kernel& kernel, const int32_t (&grid)[3], RunProgram run,
            const void* state) {
  const Outcome outcome = run_grid(context, {{grid[0], grid[1], grid[2]}, kernel.frame_bytes},
                                   [=](const Program& program) { return run(state, program); });
  if (outcome.fault) refuse(context, kernel.faults[outcome.fault - 1]);
  return context.ok();
}

}  // namespace edgekern::tile
