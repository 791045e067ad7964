#ifdef WITH_KERNELS
#include <ours/registry.h>
#endif

int main() {
#ifdef WITH_KERNELS
  // The table leads to every kernel, so the linker keeps them.
  const auto table = ours::kernels();
  asm volatile("" : : "r"(&table) : "memory");
#endif
}
