// Element types, and the C++ types that hold them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "c_api.h"
#include "half.h"

namespace edgekern {

enum class ScalarType : int8_t {
#define EDGEKERN_DEFINE(name, c_name, number, bytes) name = number,
  EDGEKERN_FOR_EACH_DTYPE(EDGEKERN_DEFINE)
#undef EDGEKERN_DEFINE
};

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

namespace detail {

inline constexpr uint8_t kElementSizes[] = {
#define EDGEKERN_DEFINE(name, c_name, number, bytes) bytes,
    EDGEKERN_FOR_EACH_DTYPE(EDGEKERN_DEFINE)
#undef EDGEKERN_DEFINE
};

constexpr ScalarType dtype_at(const uint8_t*) { return ScalarType::Byte; }
constexpr ScalarType dtype_at(const int8_t*) { return ScalarType::Char; }
constexpr ScalarType dtype_at(const int16_t*) { return ScalarType::Short; }
constexpr ScalarType dtype_at(const int32_t*) { return ScalarType::Int; }
constexpr ScalarType dtype_at(const int64_t*) { return ScalarType::Long; }
constexpr ScalarType dtype_at(const Half*) { return ScalarType::Half; }
constexpr ScalarType dtype_at(const float*) { return ScalarType::Float; }
constexpr ScalarType dtype_at(const double*) { return ScalarType::Double; }
constexpr ScalarType dtype_at(const bool*) { return ScalarType::Bool; }
constexpr ScalarType dtype_at(const BFloat16*) { return ScalarType::BFloat16; }
constexpr ScalarType dtype_at(const uint16_t*) { return ScalarType::UInt16; }
constexpr ScalarType dtype_at(const uint32_t*) { return ScalarType::UInt32; }
constexpr ScalarType dtype_at(const uint64_t*) { return ScalarType::UInt64; }

}  // namespace detail

constexpr size_t element_size(ScalarType dtype) {
  return detail::kElementSizes[static_cast<size_t>(dtype)];
}

// dtype_of<float> is ScalarType::Float.
template <typename T>
inline constexpr ScalarType dtype_of = detail::dtype_at(static_cast<const T*>(nullptr));

}  // namespace edgekern
