// Finds two accesses to one byte, one of them a write, that nothing puts in order.
//
// A stamp says when an access happened and whose it was: a clock, 6 bits of warp and 6 of lane.
// The clock ticks at each launch, block, barrier and __syncwarp.
#pragma once

#include "program.h"

namespace sim {

inline bool checking_global_races = true;

namespace stamp {
constexpr u32 kTick = 1 << 12;
constexpr u32 kOwner = kTick - 1;
constexpr u32 kManyLanes = 63;
constexpr u32 kWarp = kOwner - kManyLanes;
constexpr u32 kAtomic = 62 << 6;
constexpr u32 kInFlight = ~0u;
}  // namespace stamp

// The times at which the running launch, its block and their latest intervals began.
struct Clock {
  u32 now = stamp::kTick, launch = 0, block = 0, barrier = 0;

  u32 tick() { return now += stamp::kTick; }
};

// What one thread can rely on having happened.
struct Viewpoint {
  u32 me, launch, block, barrier, warp_barrier;

  bool in_other_block(u32 other) const { return other - launch < block - launch; }

  bool unordered(u32 other) const {
    const u32 difference = (other ^ me) & stamp::kOwner;
    const bool warp_synced = (difference <= stamp::kManyLanes) & (other < warp_barrier);
    return in_other_block(other) | ((other >= barrier) & (difference != 0) & !warp_synced);
  }

  // One stamp that stands for the earlier reads and this one.
  u32 joined(u32 other) const {
    const u32 many = (other ^ me) & stamp::kWarp ? stamp::kOwner : stamp::kManyLanes;
    return in_other_block(other) ? other : unordered(other) ? me | many : me;
  }
};

}  // namespace sim
