// tl.device_print. It writes to standard output on a hosted system, and does nothing on bare metal.
#pragma once

#include <initializer_list>

#include "tile/formats.h"
#include "tile/program.h"

#if __STDC_HOSTED__ && (defined(__unix__) || defined(__APPLE__))
#include <cstdio>
#define EDGEKERN_TILE_PRINTS 1
#else
#define EDGEKERN_TILE_PRINTS 0
#endif

namespace edgekern::tile {
inline namespace EDGEKERN_SIMD_ISA {

#if EDGEKERN_TILE_PRINTS

template <typename T, bool as_hex>
void print_value(Held<T> value) {
  if constexpr (as_hex) {
    using Bits = std::make_unsigned_t<SignedLike<Stored<T>>>;
    const unsigned long long bits = bitcast<Bits>(narrow<T>(value));
    std::printf("0x%0*llx", static_cast<int>(2 * sizeof(Bits)), bits);
  } else if constexpr (std::is_floating_point_v<Held<T>>) {
    std::printf("%f", static_cast<double>(value));
  } else if constexpr (std::is_signed_v<Stored<T>>) {
    std::printf("%lld", static_cast<long long>(value));
  } else {
    std::printf("%llu", static_cast<unsigned long long>(narrow<T>(value)));
  }
}

// One line, as in `pid (1, 0, 0) idx (2, 3) x: 0.500000`. With no value, T is void.
template <typename T = void, bool as_hex = false, typename... Value>
void print(const Program& program, [[maybe_unused]] std::initializer_list<int32_t> index,
           const char* prefix, Value... value) {
  flockfile(stdout);
  std::printf("pid (%d, %d, %d) ", program.id[0], program.id[1], program.id[2]);
  if constexpr (!std::is_void_v<T>) {
    const char* separator = "";
    std::printf("idx (");
    for (const int32_t position : index) std::printf("%s%d", separator, position), separator = ", ";
    std::printf(") %s", prefix);
    print_value<T, as_hex>(value...);
  } else {
    std::printf("%s", prefix);
  }
  std::printf("\n");
  std::fflush(stdout);
  funlockfile(stdout);
}

#else

template <typename T = void, bool as_hex = false, typename... Value>
void print(const Program&, std::initializer_list<int32_t>, const char*, Value...) {}

#endif

}  // namespace EDGEKERN_SIMD_ISA
}  // namespace edgekern::tile
