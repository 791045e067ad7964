// Checks the boxed inputs and outputs of NAME_call().
#pragma once

#include "model/run.h"

namespace edgekern::model {

struct Port {
  edgekern_tag tag;
  // For a tensor. A dynamic one's sizes are its upper bounds.
  ScalarType dtype;
  ArrayRef<SizesType> sizes;
  const DimOrderType* order;
  bool is_dynamic;
  // Names the port, and says what it must be.
  const char* requirement;
};

// A C library's strcmp is tuned for long texts, and takes 700 bytes of flash.
inline bool is_named(const char* given, const char* name) {
  if (!given) return false;
  while (*given && *given == *name) ++given, ++name;
  return *given == *name;
}

inline Error check_tensor(const Port& port, const edgekern_tensor* raw, bool is_output) {
  if (!raw || raw->dtype != static_cast<edgekern_dtype>(port.dtype)) return Error::InvalidType;
  if (raw->dim != static_cast<int32_t>(port.sizes.size()) || (raw->dim && !raw->sizes)) {
    return Error::InvalidArgument;
  }
  const Tensor given(*raw), largest(port.dtype, nullptr, port.sizes, port.order);
  if (port.is_dynamic && is_output) {
    const bool fits = raw->capacity >= largest.nbytes() && (raw->data || !largest.nbytes());
    return fits && largest.has_layout(given.dim_order()) ? Error::Ok : Error::InvalidArgument;
  }
  const bool fits =
      port.is_dynamic ? are_within(raw->sizes, port.sizes) : given.sizes() == port.sizes;
  return fits && given.has_layout(largest.dim_order()) && (raw->data || !given.numel())
             ? Error::Ok
             : Error::InvalidArgument;
}

// A number or text that is an output needs no preparing. The status counts inputs, then outputs.
inline Status check_ports(const char* where, const char* counts, ArrayRef<Port> ports,
                          size_t input_ports, ArrayRef<edgekern_value> inputs,
                          ArrayRef<edgekern_value> outputs, Device device = Device::CPU) {
  if (inputs.size() != input_ports || outputs.size() != ports.size() - input_ports) {
    return refuse(where, Error::InvalidArgument, counts);
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    const bool is_output = i >= input_ports, is_tensor = port.tag == EDGEKERN_TAG_TENSOR;
    if (is_output && !is_tensor) continue;
    const edgekern_value& value = is_output ? outputs[i - input_ports] : inputs[i];
    const Error error = value.tag != port.tag ? Error::InvalidType
                        : is_tensor           ? check_tensor(port, value.as.tensor, is_output)
                                              : Error::Ok;
    if (error != Error::Ok) return refuse(where, error, port.requirement, static_cast<int32_t>(i));
    if (is_tensor && value.as.tensor->device != static_cast<edgekern_device>(device)) {
      return refuse(where, Error::DeviceMismatch,
                    EDGEKERN_MESSAGE("a tensor is not on the model's device"),
                    static_cast<int32_t>(i));
    }
  }
  return kDone;
}

}  // namespace edgekern::model
