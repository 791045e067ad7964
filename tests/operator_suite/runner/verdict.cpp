#include "verdict.h"

#include <edgekern/half.h>

#include <cmath>
#include <cstdio>

namespace {

template <typename T>
T load(std::string_view data, size_t index) {
  T value;
  std::memcpy(&value, data.data() + index * sizeof value, sizeof value);
  return value;
}

// A complex number counts as two.
edgekern_dtype part_of(edgekern_dtype dtype) {
  if (dtype == EDGEKERN_DTYPE_COMPLEX_FLOAT) return EDGEKERN_DTYPE_FLOAT;
  return dtype == EDGEKERN_DTYPE_COMPLEX_DOUBLE ? EDGEKERN_DTYPE_DOUBLE : dtype;
}

bool is_floating(edgekern_dtype dtype) {
  return dtype == EDGEKERN_DTYPE_HALF || dtype == EDGEKERN_DTYPE_BFLOAT16 ||
         dtype == EDGEKERN_DTYPE_FLOAT || dtype == EDGEKERN_DTYPE_DOUBLE;
}

double real_at(const Slot& slot, std::string_view data, size_t i) {
  switch (part_of(slot.dtype)) {
    case EDGEKERN_DTYPE_HALF: return load<edgekern::Half>(data, i);
    case EDGEKERN_DTYPE_BFLOAT16: return load<edgekern::BFloat16>(data, i);
    case EDGEKERN_DTYPE_FLOAT: return load<float>(data, i);
    default: return load<double>(data, i);
  }
}

int64_t integer_at(const Slot& slot, std::string_view data, size_t i) {
  if (slot.dtype == EDGEKERN_DTYPE_CHAR) return load<int8_t>(data, i);
  switch (slot.element_size()) {
    case 1: return load<uint8_t>(data, i);
    case 2: return load<int16_t>(data, i);
    case 4: return load<int32_t>(data, i);
    default: return load<int64_t>(data, i);
  }
}

std::string show(const Slot& slot, std::string_view data, size_t i) {
  if (!is_floating(part_of(slot.dtype))) return std::to_string(integer_at(slot, data, i));
  char text[32];
  const int digits = slot.element_size() < 8 ? 9 : 17;
  std::snprintf(text, sizeof text, "%.*g", digits, real_at(slot, data, i));
  return text;
}

template <typename T>
std::string show(const std::vector<T>& numbers) {
  std::string text;
  for (const T number : numbers) text += (text.empty() ? "" : ",") + std::to_string(number);
  return "[" + text + "]";
}

bool is_near(const Slot& slot, double actual, double expected) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (actual == expected) {
    return !slot.has_signed_zeros || std::signbit(actual) == std::signbit(expected);
  }
  return std::isfinite(expected) &&
         std::fabs(actual - expected) <= slot.atol + slot.rtol * std::fabs(expected);
}

bool agrees(const Slot& slot, std::string_view actual, size_t i) {
  if (!is_floating(part_of(slot.dtype))) {
    const int64_t value = integer_at(slot, actual, i), wanted = integer_at(slot, slot.expected, i);
    return value == wanted || (slot.atol > 0 && is_near(slot, value, wanted)) ||
           (!slot.precise.empty() && value == integer_at(slot, slot.precise, i));
  }
  const double value = real_at(slot, actual, i);
  return is_near(slot, value, real_at(slot, slot.expected, i)) ||
         (!slot.precise.empty() && is_near(slot, value, real_at(slot, slot.precise, i)));
}

// For a pointwise operator, these are what the element came of.
std::string inputs_at(const Stack& stack, const Slot& output, size_t i) {
  std::string text;
  for (const PlacedTensor& tensor : stack.tensors) {
    const Slot& slot = tensor.slot;
    if (slot.role == Role::input && slot.sizes == output.sizes &&
        i < slot.numel() * (part_of(slot.dtype) == slot.dtype ? 1 : 2)) {
      text += (text.empty() ? "; inputs there: " : ", ") + show(slot, slot.values, i);
    }
  }
  return text;
}

std::string compare(const Stack& stack, const PlacedTensor& tensor) {
  const Slot& slot = tensor.slot;
  if (tensor.sizes != slot.sizes) {
    return "has the sizes " + show(tensor.sizes) + ", not " + show(slot.sizes);
  }
  const std::string actual = tensor.values();
  if (slot.expected.empty() || actual == slot.expected) return "";
  const size_t count = slot.numel() * (part_of(slot.dtype) == slot.dtype ? 1 : 2);
  size_t wrong = 0, first = 0;
  for (size_t i = count; i-- > 0;) {
    if (!agrees(slot, actual, i)) ++wrong, first = i;
  }
  if (wrong == 0) return "";
  return "has " + std::to_string(wrong) + " of " + std::to_string(count) + " wrong; element " +
         std::to_string(first) + " is " + show(slot, actual, first) + ", not " +
         show(slot, slot.expected, first) + inputs_at(stack, slot, first);
}

std::string tensor_fault(size_t index, const std::string& fault) {
  return "tensor " + std::to_string(index) + " " + fault;
}

}  // namespace

std::string find_damage(const Stack& stack) {
  for (size_t i = 0; i < stack.tensors.size(); ++i) {
    const PlacedTensor& tensor = stack.tensors[i];
    if (!tensor.memory.is_intact()) return tensor_fault(i, "has damaged guard bytes");
    if (tensor.slot.role == Role::input &&
        (tensor.sizes != tensor.slot.sizes || tensor.values() != tensor.slot.values)) {
      return tensor_fault(i, "is an input, but has changed");
    }
  }
  return "";
}

std::string find_disagreement(const Stack& stack) {
  for (size_t i = 0; i < stack.tensors.size(); ++i) {
    const Role role = stack.tensors[i].slot.role;
    if (role != Role::output && role != Role::updated) continue;
    const std::string fault = compare(stack, stack.tensors[i]);
    if (!fault.empty()) return tensor_fault(i, fault);
  }
  return "";
}

std::string describe(const Stack& stack) {
#define NAME(name, c_name, number, bytes) #name,
  static const char* const names[] = {EDGEKERN_FOR_EACH_DTYPE(NAME)};
  std::string text;
  for (const PlacedTensor& tensor : stack.tensors) {
    text += " " + (names[tensor.slot.dtype] + show(tensor.order));
  }
  return text;
}
