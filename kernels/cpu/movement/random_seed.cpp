// The default seeds. They need a counter, and so stand apart from the runtime, which takes no RAM.
#include "edgekern/platform.h"

__attribute__((weak)) uint64_t edgekern_platform_random_seed() {
  static unsigned calls = 0;
#if __GCC_ATOMIC_INT_LOCK_FREE == 2
  return __atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED);
#else
  return calls++;
#endif
}
