// The state of a running block.
#pragma once

#include <bit>
#include <cstring>

#include "memory.h"
#include "races.h"

namespace sim {

struct alignas(64) Lanes {
  u32 of[kLanes];
};

// Lanes that are at one place in the kernel.
struct Path {
  enum State : u8 { kReady, kYielded, kAtCollective, kAtBarrier };
  u32 next, lanes;
  State state = kReady;
};

struct AsyncCopy {
  u32 lane, group, offset, size;
};

// A row of shared memory as it was when a wgmma began, which may read it until it is waited for.
struct PendingRead {
  u32 group, offset;
  char bytes[16];
};

struct Block {
  const Kernel& kernel;
  Clock& clock;
  Region shared, parameters;
  char* local;
  bool checks_global_races;
  // What the threads brought to the barrier under way, and to the one before.
  struct Votes {
    u32 threads, ayes;
  } arriving{}, arrived{};
};

struct Warp {
  Block* block;
  Lanes* rows;
  u32 index;
  u32 live;    // Lanes that have not exited.
  u32 active;  // Lanes that the current step is for.
  u32 warp_barrier;
  std::vector<Path> paths;
  std::vector<AsyncCopy> copies;
  u32 committed_groups[kLanes];
  std::vector<PendingRead> pending_reads;
  u32 committed_products;

  u32* operator[](Row row) { return rows[row].of; }

  template <class T>
  T get(Row row, int lane) const {
    if constexpr (sizeof(T) == 8) {
      return std::bit_cast<T>(rows[row].of[lane] | u64{rows[row + 1].of[lane]} << 32);
    } else {
      return std::bit_cast<T>(rows[row].of[lane]);
    }
  }

  void set(Row row, const Lanes& values) {
    if (active == kAllLanes) {
      rows[row] = values;
      return;
    }
    u32* __restrict target = rows[row].of;
    for (u32 lane = 0, mask = active; lane < kLanes; ++lane) {
      const u32 taken = -(mask >> lane & 1);
      target[lane] = (values.of[lane] & taken) | (target[lane] & ~taken);
    }
  }

  void fill(Row row, u32 value) {
    Lanes values;
    for (u32& each : values.of) each = value;
    set(row, values);
  }

  u32 lanes_where(Row predicate) const {
    u32 mask = 0;
    for (u32 lane = 0; lane < kLanes; ++lane) mask |= (rows[predicate].of[lane] & 1) << lane;
    return mask;
  }

  Viewpoint viewpoint(int lane) const {
    const Clock& clock = block->clock;
    return {clock.now | index << 6 | lane, clock.launch, clock.block, clock.barrier, warp_barrier};
  }
};

// Iterates over the set bits of a mask: `for (int lane : LanesOf{mask})`.
struct LanesOf {
  u32 mask;

  LanesOf begin() const { return *this; }
  LanesOf end() const { return {0}; }
  int operator*() const { return std::countr_zero(mask); }
  void operator++() { mask &= mask - 1; }
  bool operator==(const LanesOf&) const = default;
};

// One instruction's accesses to memory, once they have passed the checks of bounds and alignment.
struct Accesses {
  u64 addresses[kLanes];
  char* data[kLanes];
  const Region* regions[kLanes];
  u32 lanes, size;

  // The address is in `row`, and its offset, width and space are the step's.
  Accesses(Warp& warp, const Step& step, Row row, u32 lanes, u32 size);
  // Checks for races, and records a read.
  void read(Warp& warp, Use use) const;
  // Checks for races, records the write, and does it.
  void write(Warp& warp, Use use, int lane, const void* bytes) const;
};

// For printf. It faults on a bad address.
char* generic_bytes(Warp& warp, int lane, u64 address, u64 size);

}  // namespace sim
