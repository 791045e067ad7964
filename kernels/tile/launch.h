// What compiled launchers call. For baseline code only: never include it beside tile/ops.h.
#pragma once

#include "cpu/isa.h"
#include "edgekern/kernel.h"
#include "tile/integers.h"
#include "tile/program.h"

namespace edgekern::tile {

// What a launch must know of a compiled kernel, besides how to call it.
struct Kernel {
  size_t frame_bytes;
  // The message of fault n is faults[n - 1].
  const char* const* faults;
};

inline Address address_of(const Tensor& tensor) {
  return reinterpret_cast<Address>(tensor.const_data_ptr());
}

bool overlap(const Tensor& a, const Tensor& b);

// Fails the call with InvalidArgument. A launcher has many checks, so this is not inline.
__attribute__((cold)) void refuse(KernelContext& context, const char* message);

// The functions below fail the context and return false if they cannot do their work.

// If `input` overlaps `output`, points it at a copy in scratch memory.
bool keep_apart(KernelContext& context, Tensor& input, const Tensor& output);

bool resize(KernelContext& context, const Tensor& output, const Ints& shape, const char* message);

using RunProgram = Fault (*)(const void* state, const Program& program);

bool launch(KernelContext& context, const Kernel& kernel, const int32_t (&grid)[3], RunProgram run,
            const void* state);

// Calls run(program) for each point of the grid.
template <typename Run>
bool launch(KernelContext& context, const Kernel& kernel, const int32_t (&grid)[3],
            const Run& run) {
  const RunProgram erased = [](const void* state, const Program& program) {
    return (*static_cast<const Run*>(state))(program);
  };
  return launch(context, kernel, grid, erased, &run);
}

}  // namespace edgekern::tile
