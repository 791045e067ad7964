// The instruction sets that cpu/tuned/ is compiled for, and the choice among them.
#pragma once

#include <cstdint>

namespace edgekern::cpu {

enum class Isa : uint8_t { generic, avx2, avx512, neon, helium };

// The path that kernels take: the best that was built and that this processor runs.
Isa active_isa();

// Makes kernels take another path, if it was built and this processor runs it.
// No kernel may be running meanwhile.
bool use_isa(Isa isa);

const char* to_string(Isa isa);

}  // namespace edgekern::cpu

// Declares functions that a file in cpu/tuned/ defines once for each instruction set.
#define EDGEKERN_FOR_EACH_ISA(...) \
  namespace generic {              \
  __VA_ARGS__                      \
  }                                \
  namespace avx2 {                 \
  __VA_ARGS__                      \
  }                                \
  namespace avx512 {               \
  __VA_ARGS__                      \
  }                                \
  namespace neon {                 \
  __VA_ARGS__                      \
  }                                \
  namespace helium {               \
  __VA_ARGS__                      \
  }

// The active path's version of such a function. There is no table of them all, so that the linker
// keeps only those in use. Only the library's own files know which paths were built.
#ifdef EDGEKERN_ONLY_ISA
#define EDGEKERN_TUNED(function) (&::edgekern::cpu::EDGEKERN_ONLY_ISA::function)
#else
#define EDGEKERN_TUNED(function)                                       \
  ::edgekern::cpu::for_active_isa(&::edgekern::cpu::generic::function, \
                                  &::edgekern::cpu::avx2::function,    \
                                  &::edgekern::cpu::avx512::function)

namespace edgekern::cpu {

template <typename Function>
Function* for_active_isa(Function* generic, Function* avx2, Function* avx512) {
  const Isa isa = active_isa();
  return isa == Isa::avx512 ? avx512 : isa == Isa::avx2 ? avx2 : generic;
}

}  // namespace edgekern::cpu
#endif
