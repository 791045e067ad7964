// The C++ side of a launch from Python. specialisation.py packs a Launch and reads a Failure.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "tile/grid.h"

namespace edgekern::launch {

union Word {
  int64_t integer;
  uint64_t natural;
  double real;
};

// In memory, a Word for each parameter follows. For a checked kernel, so does an Extent for each.
struct Launch {
  int32_t count[3];
  int32_t threads;
  decltype(Resources::parallel_for) parallel_for;

  const Word* arguments() const { return reinterpret_cast<const Word*>(this + 1); }
};

// With no fault, the grid was too large, or its frames could not be allocated.
struct Failure {
  tile::Fault fault;
  int32_t id[3];
  tile::Address stray;
  const char* message;
};

// Holds the one allocation that a grid makes.
struct Frames {
  void* memory = nullptr;
  ~Frames() { std::free(memory); }

  static void* allocate(void* self, size_t size, size_t alignment) {
    void*& memory = static_cast<Frames*>(self)->memory;
    return posix_memalign(&memory, alignment, size) == 0 ? memory : nullptr;
  }
};

// Gives null on success. A Failure lasts until the thread's next launch.
template <typename Run>
const Failure* run(const Launch& launch, size_t parameters, size_t frame_bytes, const Run& body) {
  Frames frames;
  Resources resources{};
  resources.allocate = Frames::allocate;
  resources.allocator = &frames;
  resources.parallel_for = launch.parallel_for;
  resources.threads = static_cast<size_t>(launch.threads);
  KernelContext context(resources);

  const auto* extents = reinterpret_cast<const tile::Extent*>(launch.arguments() + parameters);
  const tile::Grid grid{{launch.count[0], launch.count[1], launch.count[2]}, frame_bytes, extents};
  const tile::Outcome outcome = tile::run_grid(context, grid, body);
  if (context.ok() && !outcome.fault) return nullptr;

  static thread_local Failure failure;
  const int32_t* const id = outcome.id;
  failure = {outcome.fault, {id[0], id[1], id[2]}, outcome.stray, context.message()};
  return &failure;
}

}  // namespace edgekern::launch
