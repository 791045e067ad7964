#include "cpu/isa.h"

#ifndef EDGEKERN_ONLY_ISA
#include <cpuid.h>
#endif

namespace edgekern::cpu {

#ifdef EDGEKERN_ONLY_ISA

Isa active_isa() { return Isa::EDGEKERN_ONLY_ISA; }

bool use_isa(Isa isa) { return isa == active_isa(); }

#else

namespace {

// The registers that the operating system saves on a context switch, as XCR0 lists them.
constexpr unsigned kAvxState = 0x06;
constexpr unsigned kAvx512State = 0xe6;

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

Isa best_isa() {
  unsigned eax, ebx, ecx, edx;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx)) return Isa::generic;
  if (!has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return Isa::generic;

  unsigned saved_state;
  __asm__ volatile("xgetbv" : "=a"(saved_state), "=d"(edx) : "c"(0));
  if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) return Isa::generic;
  if (!has_all(saved_state, kAvxState) || !has_all(ebx, bit_AVX2)) return Isa::generic;
  return has_all(saved_state, kAvx512State) && has_all(ebx, bit_AVX512F) ? Isa::avx512 : Isa::avx2;
}

// An Isa, or -1 before the first call. Threads that race to fill it store the same value.
int chosen = -1;

}  // namespace

Isa active_isa() {
  int isa = __atomic_load_n(&chosen, __ATOMIC_RELAXED);
  if (isa < 0) {
    isa = static_cast<int>(best_isa());
    __atomic_store_n(&chosen, isa, __ATOMIC_RELAXED);
  }
  return static_cast<Isa>(isa);
}

bool use_isa(Isa isa) {
  if (isa > best_isa()) return false;
  __atomic_store_n(&chosen, static_cast<int>(isa), __ATOMIC_RELAXED);
  return true;
}

#endif

const char* to_string(Isa isa) {
  switch (isa) {
    case Isa::avx2: return "avx2";
    case Isa::avx512: return "avx512";
    case Isa::neon: return "neon";
    case Isa::helium: return "helium";
    default: return "generic";
  }
}

}  // namespace edgekern::cpu
