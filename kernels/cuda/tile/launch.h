// How the host calls a Python kernel that was compiled for CUDA. Plain C++, with no CUDA header.
#pragma once

#include "tile/program.h"

namespace edgekern::gpu {

struct Launch {
  // Any counts that are not negative: a grid beyond CUDA's limits runs in parts.
  int32_t count[3];
  // A cudaStream_t of the current device.
  void* stream = nullptr;
  // For a checked kernel: one extent for each parameter, in host memory.
  const tile::Extent* extents = nullptr;
};

// Which program failed first, and how. `fault` is 0 if none did.
struct Failure {
  tile::Fault fault;
  int32_t id[3];
  tile::Address stray;
};

struct Outcome {
  Failure failure = {};
  // CUDA's description of what it refused, or null. The text is never freed.
  const char* error = nullptr;

  bool ok() const { return !failure.fault && !error; }
};

}  // namespace edgekern::gpu
