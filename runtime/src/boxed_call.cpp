// Checks boxed arguments, which come from outside, before any kernel trusts them.
#include "edgekern/detail/boxed_call.h"

#include "edgekern/platform.h"

namespace edgekern::detail {
namespace {

bool is_dtype(int64_t number) { return number >= 0 && number < EDGEKERN_DTYPE_COUNT; }

// `devices` collects the bits of the tensors' device numbers.
inline bool is_valid_tensor(const Value& value, uint32_t& devices) {
  const edgekern_tensor* const raw = value.as.tensor;
  if (!raw || !is_dtype(raw->dtype) || raw->dim < 0 || raw->dim > kMaxDim) return false;
  if (raw->dim > 0 && !raw->sizes) return false;
  devices |= static_cast<uint32_t>(raw->device);

  const Tensor& tensor = Boxed<Tensor>::get(value);
  // Dimensions beyond the rank count as seen.
  uint32_t seen = ~uint32_t{0} << raw->dim;
  auto span = static_cast<ptrdiff_t>(tensor.element_size());
  for (const DimOrderType dim : tensor.dim_order()) {
    if (dim >= kMaxDim || (seen >> dim & 1)) return false;
    const SizesType size = raw->sizes[dim];
    if (__builtin_expect(size > 0, 1) ? __builtin_mul_overflow(span, size, &span) : size < 0)
      return false;
    seen |= uint32_t{1} << dim;
  }
  return true;
}

// Out of line, so that calls without such a list save no registers for it.
[[gnu::noinline]] bool are_valid_tensors(const edgekern_list& list, TypeMask mask,
                                         uint32_t& devices) {
  for (const Value& element : ArrayRef<Value>(static_cast<const Value*>(list.items), list.size)) {
    const bool absent = element.tag == EDGEKERN_TAG_NONE && (mask & kAllowsAbsentElements);
    const bool tensor = element.tag == EDGEKERN_TAG_TENSOR && is_valid_tensor(element, devices);
    if (!absent && !tensor) return false;
  }
  return true;
}

bool has_type(const Value& value, TypeMask mask, uint32_t& devices) {
  const bool is_tensor = value.tag == EDGEKERN_TAG_TENSOR && (mask & tag_bit(EDGEKERN_TAG_TENSOR));
  if (__builtin_expect(is_tensor, 1)) return is_valid_tensor(value, devices);
  if (mask & kAnyValue) return true;
  if (value.tag < 0 || value.tag > EDGEKERN_TAG_TENSOR_LIST) return false;
  if (!(mask & tag_bit(value.tag))) return false;

  if (value.tag == EDGEKERN_TAG_INT) return !(mask & kMustBeDtype) || is_dtype(value.as.integer);
  if (value.tag < EDGEKERN_TAG_STRING) return true;

  const edgekern_list& list = value.as.list;
  if (list.size > 0 && !list.items) return false;
  return value.tag != EDGEKERN_TAG_TENSOR_LIST || are_valid_tensors(list, mask, devices);
}

}  // namespace
}  // namespace edgekern::detail

[[gnu::cold]] void edgekern_boxed_call::fail(edgekern::Error error, const char* message,
                                             int32_t argument) {
  context.fail(error, message, argument);
  if (!is_query) edgekern_platform_log(name, &context.status());
}

bool edgekern_boxed_call::holds(const edgekern::detail::TypeMask* masks, size_t expected) {
  if (count != expected || (count > 0 && !args)) {
    fail(edgekern::Error::InvalidArgument, EDGEKERN_MESSAGE("wrong number of arguments"));
    return false;
  }
  uint32_t devices = 0;
  for (size_t i = 0; i < count; ++i) {
    if (!edgekern::detail::has_type(args[i], masks[i], devices)) {
      fail(edgekern::Error::InvalidType,
           EDGEKERN_MESSAGE("an argument is malformed, or is not of the schema's type"),
           static_cast<int32_t>(i));
      return false;
    }
  }
  if (devices <= masks[count]) return true;
  fail(edgekern::Error::DeviceMismatch, EDGEKERN_MESSAGE("no kernel runs on a tensor's device"));
  return false;
}
