#include <edgekern/kernel.h>

#include <cmath>
#include <vector>

#include "check.h"

using namespace edgekern;

namespace {

void test_layouts() {
  const SizesType sizes[] = {2, 3, 4, 5}, depthwise[] = {8, 1, 3, 3};
  const DimOrderType tied[] = {0, 2, 1, 3};
  const Tensor image(ScalarType::Half, nullptr, sizes, kChannelsLast);
  const Strides strides = image.strides();
  CHECK(strides[0] == 60 && strides[1] == 1 && strides[2] == 15 && strides[3] == 3);
  CHECK(image.nbytes() == 240 && !image.is_contiguous() && !image.has_layout(tied));
  const Tensor weight(ScalarType::Float, nullptr, depthwise, tied);
  CHECK(weight.is_contiguous() && weight.has_layout(kChannelsLast));
  CHECK(Tensor().numel() == 1 && Tensor().is_contiguous());
}

void test_resizing() {
  float data[6];
  SizesType sizes[] = {1, 1};
  const SizesType fits[] = {2, 3}, large[] = {7, 1}, flat[] = {6}, negative[] = {-1, -1};
  const SizesType wraps[] = {1 << 30, 1 << 30};
  const Tensor out = Tensor::resizable(data, 6, sizes);
  CHECK(resize_tensor(out, fits) == Error::Ok);
  for (const ArrayRef<SizesType> bad :
       {ArrayRef(large), ArrayRef(flat), ArrayRef(negative), ArrayRef(wraps)}) {
    CHECK(resize_tensor(out, bad) == Error::InvalidArgument && out.sizes() == fits);
  }
  CHECK(resize_tensor(Tensor(data, fits), fits) == Error::Ok);
  CHECK(resize_tensor(Tensor(data, large), fits) == Error::InvalidArgument);
}

// Every finite value survives a round trip, and the midpoint to the next goes to the even one.
template <typename T>
void test_rounding(uint16_t infinity, uint16_t one, float smallest) {
  const auto value_of = [](uint32_t bits) {
    T value;
    value.bits = static_cast<uint16_t>(bits);
    return static_cast<float>(value);
  };
  bool holds = true;
  for (uint32_t bits = 0; bits + 1 < infinity; ++bits) {
    const float low = value_of(bits), high = value_of(bits + 1), middle = low + (high - low) / 2;
    holds &= low < high && T(low).bits == bits && T(-low).bits == (bits | 0x8000);
    holds &= T(middle).bits == bits + bits % 2 && T(std::nextafter(middle, low)).bits == bits;
    holds &= T(std::nextafter(middle, high)).bits == bits + 1;
  }
  CHECK(holds);
  CHECK(value_of(one) == 1 && value_of(1) == smallest && std::isinf(value_of(infinity)));
  CHECK(T(3.4e38f).bits == infinity && std::isnan(static_cast<float>(T(NAN))));
}

void test_scratch() {
  alignas(64) char scratch[256];
  KernelContext context(scratch + 1, 255);
  CHECK(context.allocate_temp(1, 64) == scratch + 64);
  {
    const KernelContext::ScratchScope scope(context);
    CHECK(context.allocate<int32_t>(47) == static_cast<void*>(scratch + 68));
  }
  CHECK(context.allocate_temp(0, 1) == scratch + 65 && context.ok());
  CHECK(!context.allocate<int32_t>(SIZE_MAX / 2));
  context.fail(Error::Internal);
  CHECK(context.failure_state() == Error::MemoryAllocationFailed);
}

void test_parallel_for() {
  size_t most_tasks = 0;
  Resources resources{};
  resources.threads = 4;
  resources.pool = &most_tasks;
  resources.parallel_for = [](void* pool, size_t count, edgekern_task task, void* state) {
    *static_cast<size_t*>(pool) = count;
    while (count-- > 0) task(state, count);
  };
  const KernelContext context(resources);
  for (const auto& [grain, tasks] : {std::pair(1, 4u), std::pair(4, 2u), std::pair(99, 0u)}) {
    std::vector<int> visits(13);
    most_tasks = 0;
    context.parallel_for(2, 13, grain, [&](ptrdiff_t first, ptrdiff_t last) {
      while (first < last) ++visits[first++];
    });
    CHECK(visits == std::vector<int>{0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1} && most_tasks == tasks);
  }
}

}  // namespace

int main() {
  test_layouts();
  test_resizing();
  test_rounding<Half>(0x7c00, 0x3c00, 0x1p-24f);
  test_rounding<BFloat16>(0x7f80, 0x3f80, 0x1p-133f);
  test_scratch();
  test_parallel_for();
  return check::finish();
}
