// memcpy, for long runs too, wherever they lie.
#pragma once

#include <cstdint>

#include "cpu/basics.h"

namespace edgekern::cpu {

inline void copy_bytes(const char* from, char* to, ptrdiff_t count) {
#ifdef __x86_64__
  // Beyond this length, glibc uses `rep movsb`. AMD's processors take up to 15 times as long over
  // that if the two addresses are not aligned alike.
  ptrdiff_t piece = 2048;
  asm("" : "+r"(piece));  // Or the compiler would use that instruction itself.
  if (!kForSize && (reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from)) % 32) {
    for (; count > piece; count -= piece, from += piece, to += piece) {
      __builtin_memcpy(to, from, static_cast<size_t>(piece));
    }
  }
#endif
  __builtin_memcpy(to, from, static_cast<size_t>(count));
}

}  // namespace edgekern::cpu
