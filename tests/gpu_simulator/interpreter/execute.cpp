// Runs a launch: one block after another, and each warp for as long as it can go.
#include <algorithm>

#include "warp.h"

namespace sim {
namespace {

// A path that takes this many jumps lets the others run, in case it spins on one of them.
constexpr int kJumpsPerTurn = 4096;
constexpr u64 kInstructionsPerBlock = u64{1} << 29;

Clock device_clock;

void add_path(Warp& warp, Path path) {
  if (!path.lanes) return;
  for (Path& other : warp.paths) {
    if (other.next == path.next &&
        (other.state == Path::kAtBarrier) == (path.state == Path::kAtBarrier)) {
      other = {path.next, other.lanes | path.lanes,
               path.state == Path::kAtBarrier ? path.state : Path::kReady};
      return;
    }
  }
  warp.paths.push_back(path);
}

void wake(Warp& warp, Path::State state) {
  for (Path& path : warp.paths) {
    if (path.state == state) path.state = Path::kReady;
  }
}

bool all_members_are_here(Warp& warp, const Step& step, u32 here) {
  u32 members = 0;
  for (int lane : LanesOf{warp.active}) {
    if (!(warp[step.members][lane] >> lane & 1)) {
      fail(cudaErrorIllegalInstruction, "lane %d is not in its own member mask", lane);
    }
    members |= warp[step.members][lane];
  }
  return !(members & warp.live & ~here);
}

// Runs until the path ends, waits, parts or reaches the rank of another that is ready.
void follow(Warp& warp, Path path, u32 rival_rank, const Step*& step) {
  const Step* const steps = warp.block->kernel.steps.data();
  int jumps = 0;
  step = steps + path.next;
  do {
    counters.instructions += step->first;
    warp.active = path.lanes;
    if (step->guard) warp.active &= warp.lanes_where(step->guard) ^ -u32{step->negated};
    const u32 here = step - steps, skipping = path.lanes & ~warp.active;
    if (!warp.active) {
      ++step;
    } else if (step->flow == Flow::kNext) {
      step->run(warp, *step);
      ++step;
    } else if (step->flow == Flow::kJump) {
      if (skipping || ++jumps == kJumpsPerTurn) {
        add_path(warp, {here + 1, skipping});
        return add_path(warp,
                        {u32(step->number), warp.active, skipping ? Path::kReady : Path::kYielded});
      }
      step = steps + step->number;
    } else if (step->flow == Flow::kCollective) {
      if (!all_members_are_here(warp, *step, path.lanes)) {
        return add_path(warp, {here, path.lanes, Path::kAtCollective});
      }
      step->run(warp, *step);
      ++step;
      if (!warp.paths.empty()) break;
    } else {
      add_path(warp, {here + 1, skipping});
      if (step->flow == Flow::kBarrier) {
        step->run(warp, *step);
        return add_path(warp, {here + 1, warp.active, Path::kAtBarrier});
      }
      warp.live &= ~warp.active;
      return wake(warp, Path::kAtCollective);
    }
  } while (step->rank < rival_rank);
  add_path(warp, {u32(step - steps), path.lanes});
}

// Gives the warp one turn, and says whether it could use another before the next barrier.
bool take_turn(Warp& warp, const Step*& step) {
  const std::vector<Step>& steps = warp.block->kernel.steps;
  const auto rank = [&](const Path& path) {
    return path.state == Path::kReady ? steps[path.next].rank : ~0u;
  };
  const auto lowest = [&] { return std::ranges::min_element(warp.paths, {}, rank); };
  for (int turns = 0; !warp.paths.empty() && lowest()->state == Path::kReady; ++turns) {
    if (turns == kJumpsPerTurn) return true;
    const Path path = *lowest();
    warp.paths.erase(lowest());
    follow(warp, path, warp.paths.empty() ? ~0u : rank(*lowest()), step);
  }
  wake(warp, Path::kYielded);
  if (warp.paths.empty()) return false;
  if (lowest()->state == Path::kReady) return true;
  for (const Path& path : warp.paths) {
    if (path.state == Path::kAtCollective) {
      step = &steps[path.next];
      fail(cudaErrorLaunchFailure, "warp %u hangs: only lanes %#x get here", warp.index,
           path.lanes);
    }
  }
  if (warp.paths.size() > 1) {
    fail(cudaErrorLaunchFailure, "the lanes of warp %u are at different barriers", warp.index);
  }
  return false;
}

void run_block(Block& block, std::vector<Warp>& warps, const Step*& step) {
  const u64 limit = counters.instructions + kInstructionsPerBlock;
  for (;;) {
    bool running = false, live = false;
    for (Warp& warp : warps) {
      running |= take_turn(warp, step);
      live |= warp.live != 0;
    }
    if (!live) return;
    if (counters.instructions > limit) fail(cudaErrorLaunchTimeout, "the block does not end");
    if (running) continue;
    block.clock.barrier = block.clock.tick();
    block.arrived = std::exchange(block.arriving, {});
    for (Warp& warp : warps) wake(warp, Path::kAtBarrier);
  }
}

void fill_dimensions(Warp& warp, Row row, dim3 values) {
  warp.fill(row, values.x);
  warp.fill(row + 1, values.y);
  warp.fill(row + 2, values.z);
}

dim3 unravel(u64 index, dim3 sizes) {
  return dim3(index % sizes.x, index / sizes.x % sizes.y, index / sizes.x / sizes.y);
}

void fill_launch_rows(Warp& warp, const Kernel& kernel, const Launch& launch) {
  warp.active = kAllLanes;
  for (auto [row, value] : kernel.constants) {
    warp.fill(row, value);
    warp.fill(row + 1, value >> 32);
  }
  for (u32 lane = 0; lane < kLanes; ++lane) {
    const dim3 thread = unravel(warp.index * kLanes + lane, launch.block);
    warp[kThreadIndex][lane] = thread.x;
    warp[kThreadIndex + 1][lane] = thread.y;
    warp[kThreadIndex + 2][lane] = thread.z;
    warp[kLaneIndex][lane] = lane;
  }
  fill_dimensions(warp, kBlockSize, launch.block);
  fill_dimensions(warp, kGridSize, launch.grid);
  warp.fill(kWarpIndex, warp.index);
  warp.fill(kDynamicSharedSize, launch.dynamic_shared);
  warp.fill(kDynamicShared, kSharedStart + round_up(kernel.shared_bytes, 16));
  warp.fill(kDynamicShared + 1, 0);
}

void start_block(Block& block, std::vector<Warp>& warps, dim3 index, u32 threads) {
  if (block.clock.now > 1u << 31) {
    forget_global_accesses();
    block.clock = {};
    block.clock.launch = block.clock.tick();
  }
  block.clock.block = block.clock.barrier = block.clock.tick();
  memset(block.shared.data, 0xff, block.shared.size);
  memset(block.shared.written, 0, 2 * block.shared.size * sizeof(u32));
  memset(block.local, 0xff, size_t{threads} * block.kernel.local_bytes);
  for (Warp& warp : warps) {
    warp.active = kAllLanes;
    fill_dimensions(warp, kBlockIndex, index);
    warp.live = kAllLanes >> (kLanes - std::min<u32>(kLanes, threads - warp.index * kLanes));
    warp.paths = {{0, warp.live}};
    warp.copies.clear();
    warp.pending_reads.clear();
    warp.warp_barrier = 0;
  }
}

}  // namespace

void execute(const Kernel& kernel, const Launch& launch) {
  const u32 threads = launch.block.x * launch.block.y * launch.block.z;
  const u64 shared_bytes = launch.dynamic_shared
                               ? round_up(kernel.shared_bytes, 16) + launch.dynamic_shared
                               : kernel.shared_bytes;
  std::vector<char> shared(shared_bytes + 1), local(size_t{threads} * kernel.local_bytes + 1);
  std::vector<char> parameters = launch.parameters;
  std::vector<u32> stamps(2 * shared_bytes + 1);
  Block block{kernel,
              device_clock,
              {Region::kShared, kSharedWindow + kSharedStart, shared_bytes, shared.data(),
               stamps.data(), stamps.data() + shared_bytes},
              {Region::kPrivate, kParameterWindow, parameters.size(), parameters.data()},
              local.data(),
              checking_global_races && !kernel.has_fences};

  static auto& registers = *new std::vector<Lanes>;
  std::vector<Warp> warps((threads + kLanes - 1) / kLanes);
  registers.resize(std::max(registers.size(), warps.size() * kernel.rows));
  for (u32 index = 0; index < warps.size(); ++index) {
    warps[index] = {&block, &registers[size_t{index} * kernel.rows], index};
    fill_launch_rows(warps[index], kernel, launch);
  }

  ++counters.launches;
  device_clock.launch = device_clock.tick();
  // Backwards, since nothing may depend on the order.
  for (u64 left = u64{launch.grid.x} * launch.grid.y * launch.grid.z; left--;) {
    const dim3 index = unravel(left, launch.grid);
    const Step* step = kernel.steps.data();
    start_block(block, warps, index, threads);
    try {
      run_block(block, warps, step);
    } catch (const Fault& fault) {
      fail(fault.code, "%s, in block (%u, %u, %u) of %s, at `%.*s`", fault.message.c_str(), index.x,
           index.y, index.z, kernel.name.c_str(), int(strcspn(step->source, ";")), step->source);
    }
  }
}

}  // namespace sim
