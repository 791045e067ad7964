// The C++ side of a launch from Python on the processor.
#pragma once

#include <cstdlib>

#include "packet.h"
#include "tile/grid.h"

namespace edgekern::launch {

struct Launch {
  int32_t count[3];
  int32_t threads;
  decltype(Resources::parallel_for) parallel_for;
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

// Gives null on success.
template <typename Run>
const Failure* run(const Launch& launch, size_t parameters, size_t frame_bytes, const Run& body) {
  Frames frames;
  Resources resources{};
  resources.allocate = Frames::allocate;
  resources.allocator = &frames;
  resources.parallel_for = launch.parallel_for;
  resources.threads = static_cast<size_t>(launch.threads);
  KernelContext context(resources);

  const int32_t* const count = launch.count;
  const tile::Grid grid{{count[0], count[1], count[2]}, frame_bytes, extents(launch, parameters)};
  const tile::Outcome outcome = tile::run_grid(context, grid, body);
  return context.ok() && !outcome.fault ? nullptr : report(outcome, context.message());
}

}  // namespace edgekern::launch
