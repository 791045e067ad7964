// The checks and the counters that every access to memory passes through.
#include <algorithm>

#include "warp.h"

namespace sim {
namespace {

u32 thread_of(const Warp& warp, int lane) { return warp.index * kLanes + lane; }

std::string describe_place(const Region& region, u64 address) {
  if (region.kind != Region::kShared) return describe_address(address);
  return "offset " + std::to_string(address - region.base) + " of shared memory";
}

const Region& region_of(Warp& warp, int lane, u64 address, u64 size, Space space) {
  const u64 window = space == Space::kShared ? kSharedWindow : address >> 48 << 48;
  const bool is_shared = window == kSharedWindow;
  const Region* region = is_shared                    ? &warp.block->shared
                         : window == kParameterWindow ? &warp.block->parameters
                                                      : find_region(address);
  if (is_shared && (space == Space::kGlobal || !region->holds(address, size))) {
    fail(cudaErrorIllegalAddress,
         "thread %u: %lu bytes are out of bounds at offset %ld of %lu bytes of shared memory",
         thread_of(warp, lane), size, address - region->base, region->size);
  }
  if (!region || !region->holds(address, size)) {
    fail(cudaErrorIllegalAddress, "thread %u: %lu bytes are out of bounds at %s",
         thread_of(warp, lane), size, describe_address(address).c_str());
  }
  return *region;
}

char* local_bytes(Warp& warp, int lane, u64 address, u64 size) {
  const u64 frame = warp.block->kernel.local_bytes, offset = address - kLocalWindow;
  if (offset > frame || offset + size > frame) {
    fail(cudaErrorIllegalAddress, "thread %u: offset %ld is out of bounds of its local memory",
         thread_of(warp, lane), offset);
  }
  return warp.block->local + thread_of(warp, lane) * frame + offset;
}

size_t distinct(std::vector<u64>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values.size();
}

// Shared memory serves 128 bytes at a time, so wide accesses go by half or quarter warps.
u32 bank_conflicts(const Accesses& accesses) {
  const u32 together = std::min<u32>(kLanes, 128 / accesses.size);
  u32 conflicts = 0;
  for (u32 first = 0; first < kLanes; first += together) {
    std::vector<u64> words;
    for (int lane : LanesOf{accesses.lanes & kAllLanes >> (kLanes - together) << first}) {
      words.push_back(accesses.addresses[lane] / 4);
    }
    u32 depth[32] = {}, deepest = 1;
    distinct(words);
    for (u64 word : words) deepest = std::max(deepest, ++depth[word % 32]);
    conflicts += deepest - 1;
  }
  return conflicts;
}

void count(const Accesses& accesses) {
  const Region::Kind kind = accesses.regions[std::countr_zero(accesses.lanes)]->kind;
  if (kind == Region::kShared) {
    ++counters.shared_requests;
    counters.bank_conflicts += bank_conflicts(accesses);
  } else if (kind != Region::kPrivate) {
    std::vector<u64> sectors;
    for (int lane : LanesOf{accesses.lanes}) sectors.push_back(accesses.addresses[lane] / 32);
    ++counters.global_requests;
    counters.global_bytes += sectors.size() * accesses.size;
    counters.global_sectors += distinct(sectors);
  }
}

bool is_watched(const Warp& warp, const Region& region) {
  return region.written && (region.kind == Region::kShared || warp.block->checks_global_races);
}

[[noreturn]] void report_race(const Warp& warp, const Accesses& accesses, int lane,
                              const char* deed, u32 other, const char* other_deed) {
  const u32 other_warp = (other & stamp::kWarp) >> 6, other_lane = other & stamp::kManyLanes;
  std::string who = "thread " + std::to_string(other_warp * kLanes + other_lane);
  if (other_lane == stamp::kManyLanes) who = "other threads";
  if ((other & stamp::kOwner) == stamp::kAtomic) who = "an atomic operation";
  if (warp.viewpoint(lane).in_other_block(other)) who = "another block";
  const std::string cause = other == stamp::kInFlight
                                ? "a cp.async that nobody has waited for is writing"
                                : who + " " + other_deed + " with no barrier between";
  fail(cudaErrorLaunchFailure, "a race: thread %u %s %s, which %s", thread_of(warp, lane), deed,
       describe_place(*accesses.regions[lane], accesses.addresses[lane]).c_str(), cause.c_str());
}

template <u32 kSize>
void record_reads(Warp& warp, const Accesses& accesses, Use use) {
  for (int lane : LanesOf{accesses.lanes}) {
    const Region& region = *accesses.regions[lane];
    if (!is_watched(warp, region)) continue;
    const Viewpoint view = warp.viewpoint(lane);
    const u32* __restrict written = region.written + (accesses.addresses[lane] - region.base);
    u32* __restrict read = region.read + (accesses.addresses[lane] - region.base);
    u32 latest = 0, mixed = 0;
    for (u32 i = 0; i < kSize; ++i) {
      latest = std::max(latest, written[i]);
      mixed |= read[i] ^ read[0];
    }
    for (u32 i = 0;
         latest >= (region.kind == Region::kShared ? view.barrier : view.launch) && i < kSize;
         ++i) {
      if (view.unordered(written[i])) {
        report_race(warp, accesses, lane, "reads", written[i], "wrote");
      }
      if (use == Use::kReadOnly) {
        fail(cudaErrorLaunchFailure, "the read-only cache would be stale: this launch wrote %s",
             describe_address(accesses.addresses[lane]).c_str());
      }
    }
    if (mixed) {
      for (u32 i = 0; i < kSize; ++i) read[i] = view.joined(read[i]);
    } else {
      std::fill_n(read, kSize, view.joined(read[0]));
    }
  }
}

}  // namespace

Accesses::Accesses(Warp& warp, const Step& step, Row row, u32 lanes, u32 size)
    : lanes(lanes), size(size) {
  static constexpr Region kLocal{Region::kPrivate};
  const bool is_shared = step.space == Space::kShared;
  for (int lane = 0; lane < kLanes; ++lane) {
    const u64 address = (step.wide ? warp.get<u64>(row, lane) : warp[row][lane]) + step.number;
    addresses[lane] = is_shared ? kSharedWindow + static_cast<u32>(address) : address;
  }
  const Region* region = &kLocal;
  for (int lane : LanesOf{lanes}) {
    const u64 address = addresses[lane];
    if (address & (size - 1)) {
      fail(cudaErrorMisalignedAddress, "thread %u: %u bytes are misaligned at %#lx",
           thread_of(warp, lane), size, address & ~kSharedWindow);
    }
    if (!region->holds(address, size)) {
      if (step.space == Space::kLocal || address >> 48 == kLocalWindow >> 48) {
        regions[lane] = &kLocal;
        data[lane] = local_bytes(warp, lane, address, size);
        continue;
      }
      region = &region_of(warp, lane, address, size, step.space);
    }
    regions[lane] = region;
    data[lane] = region->at(address);
  }
  if (counting && lanes) count(*this);
}

void Accesses::read(Warp& warp, Use use) const {
  static constexpr decltype(&record_reads<1>) kBySize[] = {
      record_reads<1>, record_reads<2>, record_reads<4>, record_reads<8>, record_reads<16>};
  if (use != Use::kVolatile) kBySize[std::countr_zero(size)](warp, *this, use);
}

void Accesses::write(Warp& warp, Use use, int lane, const void* bytes) const {
  const Region& region = *regions[lane];
  if (use != Use::kVolatile && is_watched(warp, region)) {
    const Viewpoint view = warp.viewpoint(lane);
    u32* written = region.written + (addresses[lane] - region.base);
    const u32* read = region.read + (addresses[lane] - region.base);
    const u32 mine = use == Use::kAsyncWrite ? stamp::kInFlight
                     : use == Use::kAtomic   ? warp.block->clock.now | stamp::kAtomic
                                             : view.me;
    for (u32 i = 0; i < size; ++i) {
      // Writing what is already there harms nobody.
      if (data[lane][i] != static_cast<const char*>(bytes)[i]) {
        const bool atomics = use == Use::kAtomic && (written[i] & stamp::kOwner) == stamp::kAtomic;
        if (view.unordered(written[i]) && !atomics) {
          report_race(warp, *this, lane, "writes", written[i], "wrote");
        }
        // A loop around compare-and-swap starts with a plain read.
        if (view.unordered(read[i]) && use != Use::kAtomic) {
          report_race(warp, *this, lane, "writes", read[i], "read");
        }
      }
      written[i] = mine;
    }
  }
  memcpy(data[lane], bytes, size);
}

char* generic_bytes(Warp& warp, int lane, u64 address, u64 size) {
  if (address >> 48 == kLocalWindow >> 48) return local_bytes(warp, lane, address, size);
  return region_of(warp, lane, address, size, Space::kGeneric).at(address);
}

}  // namespace sim
