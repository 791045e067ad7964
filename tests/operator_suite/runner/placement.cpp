#include "placement.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>

namespace {

constexpr char kFill = 0x7b;
constexpr size_t kSpareBytes = 1 << 15;

size_t capacity_for(const Slot& slot, Outputs outputs) {
  if (slot.role == Role::spare) return kSpareBytes;
  const size_t numel = slot.numel();
  if (slot.role != Role::output || outputs == Outputs::exact) return numel * slot.element_size();
  return std::max<size_t>(numel - (outputs == Outputs::too_small && numel), 1) *
         slot.element_size();
}

template <size_t kBytes>
void copy_line(char* dense, char* strided, size_t count, size_t stride, bool is_reading) {
  for (size_t i = 0; i < count; ++i, dense += kBytes, strided += stride) {
    std::memcpy(is_reading ? dense : strided, is_reading ? strided : dense, kBytes);
  }
}

}  // namespace

GuardedBytes::GuardedBytes(size_t size, size_t alignment) : size_(size), guard_(128 + alignment) {
#ifdef SANITIZE
  guard_ = 0;  // ASan's own guards catch reads too.
#endif
  block_ = static_cast<char*>(std::malloc(size + 2 * guard_));
  std::memset(block_, kFill, size + 2 * guard_);
}

GuardedBytes::~GuardedBytes() { std::free(block_); }

void GuardedBytes::refill(size_t count) { std::memset(data(), kFill, std::min(count, size_)); }

bool GuardedBytes::is_intact() const {
  return guard_ == 0 || (*block_ == kFill && std::memcmp(block_, block_ + 1, guard_ - 1) == 0 &&
                         std::memcmp(block_, data() + size_, guard_) == 0);
}

PlacedTensor::PlacedTensor(const Slot& slot, std::vector<uint8_t> dim_order, Outputs outputs)
    : slot(slot),
      order(std::move(dim_order)),
      sizes(slot.sizes),
      capacity(capacity_for(slot, outputs)),
      memory(capacity, slot.element_size()) {
  raw.data = capacity ? memory.data() : nullptr;  // As ExecuTorch does.
  raw.sizes = sizes.data();
  raw.dim_order = order.data();
  raw.dim = static_cast<int32_t>(sizes.size());
  raw.dtype = slot.dtype;
  if (slot.role == Role::spare || (slot.role == Role::output && outputs != Outputs::exact)) {
    raw.capacity = capacity;
    std::fill(sizes.begin(), sizes.end(), 1);
  } else if (slot.role != Role::output) {
    copy(const_cast<char*>(slot.values.data()), false);
  }
}

std::string PlacedTensor::values() const {
  std::string logical(slot.numel() * slot.element_size(), 0);
  copy(logical.data(), true);
  return logical;
}

void PlacedTensor::copy(char* logical, bool is_reading) const {
  const size_t rank = sizes.size(), bytes = slot.element_size(), numel = slot.numel();
  if (numel == 0) return;
  if (std::is_sorted(order.begin(), order.end())) {
    char* stored = memory.data();
    std::memcpy(is_reading ? logical : stored, is_reading ? stored : logical, numel * bytes);
    return;
  }
  size_t strides[EDGEKERN_MAX_DIM];
  for (size_t i = rank, stride = bytes; i-- > 0; stride *= sizes[order[i]]) {
    strides[order[i]] = stride;
  }
  const auto line = bytes == 1   ? copy_line<1>
                    : bytes == 2 ? copy_line<2>
                    : bytes == 4 ? copy_line<4>
                    : bytes == 8 ? copy_line<8>
                                 : copy_line<16>;
  const size_t length = sizes.back();
  for (size_t row = 0; row < numel / length; ++row) {
    char* stored = memory.data();
    for (size_t d = rank - 1, rest = row; d-- > 0; rest /= sizes[d]) {
      stored += rest % sizes[d] * strides[d];
    }
    line(logical + row * length * bytes, stored, length, strides[rank - 1], is_reading);
  }
}

Stack::Stack(const Case& call, Layout layout, Outputs outputs, unsigned seed)
    : layout_(layout), outputs_(outputs), seed_(seed) {
  values = place(call.arguments);
}

std::vector<edgekern_value> Stack::place(const std::vector<Argument>& arguments) {
  std::vector<edgekern_value> placed;
  for (const Argument& argument : arguments) {
    edgekern_value value = argument.value;
    if (value.tag == EDGEKERN_TAG_TENSOR) {
      value.as.tensor = &tensors.emplace_back(argument.slot, order_of(argument.slot), outputs_).raw;
    } else if (value.tag == EDGEKERN_TAG_TENSOR_LIST) {
      const auto& items = lists_.emplace_back(place(argument.items));
      value.as.list = {items.data(), items.size()};
    }
    placed.push_back(value);
  }
  return placed;
}

std::vector<uint8_t> Stack::order_of(const Slot& slot) {
  if (!slot.order.empty()) return {slot.order.begin(), slot.order.end()};
  std::vector<uint8_t> order(slot.sizes.size());
  std::iota(order.begin(), order.end(), 0);
  const size_t own_seed = seed_ * 31 + (layout_ == Layout::mixed ? tensors.size() : 0);
  std::minstd_rand random(own_seed * 2654435761u);
  // The usual orders should meet each other often.
  const Layout layout = layout_ == Layout::mixed ? static_cast<Layout>(random() % 3) : layout_;
  if (layout == Layout::channels_last && order.size() > 2) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  } else if (layout != Layout::contiguous) {
    std::shuffle(order.begin(), order.end(), random);
  }
  return order;
}
