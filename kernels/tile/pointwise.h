// The one driver under every kernel that is made from the pointwise table.
#pragma once

#include "cpu/loop_nest.h"
#include "tile/launch.h"

namespace edgekern::tile {

inline constexpr size_t kMaxMapInputs = 8;

struct MapInput {
  MapInput(const Tensor& source) : tensor(source) {}

  Tensor tensor;
  // How to walk `tensor` in the order of the output's memory.
  cpu::LoopNest loops;
};

// `count` neighbouring elements of the output, and as many of each input.
struct Line {
  Address out;
  int32_t count;
  Address inputs[kMaxMapInputs];
};

using RunLine = Fault (*)(const void* state, const Program& program, const Line& line);

bool map_lines(KernelContext& context, const Kernel& kernel, const Tensor& out, MapInput* inputs,
               size_t input_count, RunLine run, const void* state);

// Broadcasts the inputs, resizes `out`, and calls run(program, line) on lines that cover it.
// A line of the output is either apart from an input's, or exactly the same memory.
template <size_t N, typename Run>
bool map_lines(KernelContext& context, const Kernel& kernel, const Tensor& out,
               MapInput (&&inputs)[N], const Run& run) {
  static_assert(N <= kMaxMapInputs);
  const RunLine erased = [](const void* state, const Program& program, const Line& line) {
    return (*static_cast<const Run*>(state))(program, line);
  };
  return map_lines(context, kernel, out, inputs, N, erased, &run);
}

}  // namespace edgekern::tile
