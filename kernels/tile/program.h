// What one program of a compiled Python kernel gets. Plain data, so that files built for different
// instruction sets can share it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edgekern::tile {

// Pointers are held as integers: a masked lane may point anywhere.
using Address = uintptr_t;

inline constexpr size_t kFrameAlignment = 64;

// The memory [begin, end) of one pointer argument.
struct Extent {
  Address begin, end;
};

struct Program {
  int32_t id[3];
  int32_t count[3];
  // Room for the program's tiles, if they are too large for the stack.
  char* frame;
  // For a checked kernel: one extent for each parameter, and where to put an address outside them.
  const Extent* extents;
  Address* stray;
};

// A program returns 0, or one more than the number of the assertion or access that failed.
using Fault = int32_t;

}  // namespace edgekern::tile
