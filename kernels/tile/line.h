// What the program of a pointwise function gets. Plain data, so that files built for different
// instruction sets can share it.
#pragma once

#include "tile/program.h"

namespace edgekern::tile {

inline constexpr int kMaxInputs = 12;

// Neighbouring elements if `step` is 1. If it is 0, one block of them that serves the whole line.
struct Source {
  Address data;
  int32_t step;
};

// `count` neighbouring elements of the output: a whole number of the program's blocks. They are
// either apart from an input's, or exactly the same memory.
struct Line {
  Address out;
  int32_t count;
  Source inputs[kMaxInputs];
};

using RunLine = Fault (*)(const Line& line);

}  // namespace edgekern::tile
