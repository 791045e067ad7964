// Runs the programs of a grid, spread over the context's threads.
#pragma once

#include "edgekern/context.h"
#include "tile/program.h"

namespace edgekern::tile {

struct Grid {
  int32_t count[3];
  size_t frame_bytes;
  const Extent* extents = nullptr;
};

// Which program failed first, and how. `fault` is 0 if none did.
struct Outcome {
  Fault fault = 0;
  int32_t id[3] = {};
  Address stray = 0;
};

// Sets `slot` if it is still 0. A core without compare-and-swap has no second thread to race with.
inline bool claim(Fault& slot, Fault fault) {
#if __GCC_ATOMIC_INT_LOCK_FREE == 2
  Fault none = 0;
  return __atomic_compare_exchange_n(&slot, &none, fault, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED);
#else
  return slot == 0 && (slot = fault);
#endif
}

// Calls run(program) for each point of the grid, axis 0 fastest, until one returns a fault.
// Fails the context if there is too little scratch memory for one frame a thread.
template <typename Run>
Outcome run_grid(KernelContext& context, const Grid& grid, const Run& run) {
  Outcome outcome;
  int64_t total = 1;
  for (const int32_t count : grid.count) {
    const bool fits = count >= 0 && !__builtin_mul_overflow(total, count, &total);
    EDGEKERN_CHECK(context, fits, InvalidArgument, outcome, "the grid is negative or too large");
  }
  if (total == 0) return outcome;

  const auto threads = static_cast<int64_t>(context.num_threads());
  const auto workers = static_cast<size_t>(total < threads ? total : threads);
  const KernelContext::ScratchScope scope(context);
  char* frames = nullptr;
  if (grid.frame_bytes > 0) {
    frames = context.allocate<char>(grid.frame_bytes * workers, kFrameAlignment);
    if (!frames) return outcome;
  }

  // Workers take turns at short runs of programs, since neighbours tend to cost about the same.
  const int64_t length = workers == 1 ? total : total / (8 * static_cast<int64_t>(workers)) + 1;
  const auto [columns, rows, layers] = grid.count;
  Program first{{}, {columns, rows, layers}, frames, grid.extents, nullptr};
  context.run_tasks(workers, [&](size_t worker) {
    Address stray = 0;
    Program program = first;
    program.frame += worker * grid.frame_bytes;
    program.stray = &stray;
    const int32_t* const count = program.count;
    int32_t* const id = program.id;
    const int64_t step = length * static_cast<int64_t>(workers);
    for (int64_t start = length * static_cast<int64_t>(worker); start < total; start += step) {
      if (__atomic_load_n(&outcome.fault, __ATOMIC_RELAXED)) return;
      id[0] = static_cast<int32_t>(start % count[0]);
      id[1] = static_cast<int32_t>(start / count[0] % count[1]);
      id[2] = static_cast<int32_t>(start / count[0] / count[1]);
      for (int64_t left = total - start < length ? total - start : length; left > 0; --left) {
        if (const Fault fault = run(program)) {
          if (!claim(outcome.fault, fault)) return;
          for (int axis = 0; axis < 3; ++axis) outcome.id[axis] = id[axis];
          outcome.stray = stray;
          return;
        }
        for (int axis = 0; axis < 3 && ++id[axis] == count[axis]; ++axis) id[axis] = 0;
      }
    }
  });
  return outcome;
}

}  // namespace edgekern::tile
