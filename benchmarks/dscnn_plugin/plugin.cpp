// Refers to the table, so that the linker keeps it.
#include <ours/registry.h>

auto* keep_table = &ours::kernels;
