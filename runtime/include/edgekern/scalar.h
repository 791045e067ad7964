// A schema's `Scalar`: an integer, a double or a bool.
#pragma once

#include <cstdint>
#include <type_traits>

namespace edgekern {

class Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  constexpr Scalar(bool value) : kind_(Kind::Bool), integer_(value) {}
  constexpr Scalar(double value) : kind_(Kind::Double), real_(value) {}
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  constexpr Scalar(T value) : kind_(Kind::Int), integer_(static_cast<int64_t>(value)) {}

  constexpr bool isBoolean() const { return kind_ == Kind::Bool; }
  constexpr bool isFloatingPoint() const { return kind_ == Kind::Double; }
  constexpr bool isIntegral(bool include_bool) const {
    return kind_ == Kind::Int || (include_bool && isBoolean());
  }

  // Converts as static_cast does, whichever kind is held.
  template <typename T>
  constexpr T to() const {
    return isFloatingPoint() ? static_cast<T>(real_) : static_cast<T>(integer_);
  }

 private:
  enum class Kind : uint8_t { Int, Double, Bool };

  Kind kind_;
  union {
    int64_t integer_;
    double real_;
  };
};

}  // namespace edgekern
