// What one thread block knows of its launch, and how it reports a failure.
#pragma once

#include <cstdio>

#include "cuda/tile/atomics.h"
#include "cuda/tile/launch.h"

namespace edgekern::gpu {

// In device memory, and all zeros at first.
struct FailureRecord {
  Failure failure;
  int32_t lock;
};

// A kernel's first parameter. A checked kernel has an extent for each of the others.
template <int kExtents>
struct Grid {
  // The ids of the first block of this part of the grid, and the size of the whole. No grid is too
  // long along x.
  int32_t first[3], count[3];
  // Null in a graph, where nobody waits to read it.
  FailureRecord* record;
  tile::Extent extents[kExtents ? kExtents : 1];
};

inline constexpr int32_t kNoElement = INT32_MAX;

struct Program {
  int32_t id[3], count[3];
  const tile::Extent* extents;
  // The first of this thread's elements that has failed a test, and its address if it has one.
  int32_t failed = kNoElement;
  Address stray = 0;

  template <int kExtents>
  EDGEKERN_DEVICE explicit Program(const Grid<kExtents>& grid)
      : id{static_cast<int32_t>(blockIdx.x), grid.first[1] + static_cast<int32_t>(blockIdx.y),
           grid.first[2] + static_cast<int32_t>(blockIdx.z)},
        count{grid.count[0], grid.count[1], grid.count[2]},
        extents(grid.extents) {}
};

EDGEKERN_DEVICE void fail(Program& program, int32_t element, Address stray = 0) {
  if (element < program.failed) program.failed = element, program.stray = stray;
}

// Fails unless kBytes at the address lie in one of these parameters.
template <Address kBytes, int... kParameters>
EDGEKERN_DEVICE void check_bounds(Program& program, int32_t element, Address address) {
  [[maybe_unused]] const auto holds = [address](tile::Extent extent) {
    return address >= extent.begin && address < extent.end && extent.end - address >= kBytes;
  };
  if (!(holds(program.extents[kParameters]) || ...)) fail(program, element, address);
}

// All threads ask together, and so leave together.
EDGEKERN_DEVICE bool has_failed(const Program& program) {
  return __syncthreads_or(program.failed != kNoElement);
}

EDGEKERN_DEVICE bool comes_before(const int32_t* id, const volatile int32_t* other) {
  if (id[2] != other[2]) return id[2] < other[2];
  return id[1] != other[1] ? id[1] < other[1] : id[0] < other[0];
}

// Keeps the first element of the first program that fails, so that each run says the same.
template <int kExtents>
EDGEKERN_DEVICE void report(const Grid<kExtents>& grid, const Program& program, tile::Fault fault) {
  if (!fault) return;
  // The least key wins, a bit at a time. Shared memory may still be the target of copies.
  const uint32_t key = static_cast<uint32_t>(program.failed) << 10 | threadIdx.x;
  bool is_least = program.failed != kNoElement;
#pragma unroll 1
  for (uint32_t bit = 1u << 31; bit; bit >>= 1) {
    const bool is_lower = is_least && !(key & bit);
    if (__syncthreads_or(is_lower)) is_least = is_lower;
  }
  if (!is_least) return;
  const int32_t* id = program.id;
  if (!grid.record) {
    printf("edgekern: check %d failed in program (%d, %d, %d)\n", fault, id[0], id[1], id[2]);
    __trap();
  }
  while (atomicCAS(&grid.record->lock, 0, 1) != 0) {
  }
  fence();
  volatile Failure& kept = grid.record->failure;
  if (!kept.fault || comes_before(id, kept.id)) {
    kept.fault = fault, kept.stray = program.stray;
    kept.id[0] = id[0], kept.id[1] = id[1], kept.id[2] = id[2];
  }
  fence();
  atomicExch(&grid.record->lock, 0);
}

}  // namespace edgekern::gpu
