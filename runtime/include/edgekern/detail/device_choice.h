// For generated code: the choice of a kernel in a registry that has some off the CPU.
// Other registries never include this, and so pay nothing for it.
#pragma once

#include "choice.h"

namespace edgekern::detail {

// One bit for each device that all of some tensors are on: all bits, if there is no tensor.
using DeviceBits = uint8_t;

inline constexpr DeviceBits kEveryDevice = 0xff;

inline DeviceBits device_bits(Device device) {
  const auto number = static_cast<unsigned>(device);
  return number < 8 ? static_cast<DeviceBits>(1u << number) : 0;
}

inline DeviceBits device_bits(const Tensor& tensor) { return device_bits(tensor.device()); }

template <typename T>
DeviceBits device_bits(const ListView<T>& list);

template <typename T>
DeviceBits device_bits(const std::optional<T>& argument) {
  return argument ? device_bits(*argument) : kEveryDevice;
}

template <typename T>
DeviceBits device_bits(const ListView<T>& list) {
  DeviceBits bits = kEveryDevice;
  for (const T element : list) bits &= device_bits(element);
  return bits;
}

template <typename... Arguments>
DeviceBits devices_of(const Arguments&... arguments) {
  return (kEveryDevice & ... & device_bits(arguments));
}

class DeviceChoice : public Choice {
 public:
  DeviceChoice() = default;
  explicit DeviceChoice(DeviceBits devices) : devices_(devices) {}

  // Whether to offer this device's kernels. A call without tensors goes to the first that is asked.
  bool is_on(Device device) {
    if (has_kernels_ || !(devices_ & device_bits(device))) return false;
    return has_kernels_ = true;
  }

  Error error() const { return has_kernels_ ? Choice::error() : Error::DeviceMismatch; }

  const char* message() const {
    if (has_kernels_) return Choice::message();
    if (!devices_) return EDGEKERN_MESSAGE("the tensors are not all on one device");
    return EDGEKERN_MESSAGE("no kernel runs on the tensors' device");
  }

 private:
  DeviceBits devices_ = 0;
  bool has_kernels_ = false;
};

}  // namespace edgekern::detail
