#include "memory.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

namespace sim {
namespace {

// All that cudaMalloc promises.
constexpr u64 kAlignment = 256;
constexpr u64 kGap = 1 << 20;
constexpr u64 kLargestRaceChecked = 16 << 20;
constexpr u64 kLargestAllocation = u64{8} << 30;

auto& regions = *new std::map<u64, Region>;
constexpr u64 kFirstAddress = u64{0x2000} << 32;
u64 next_address = kFirstAddress;

}  // namespace

void fail(cudaError_t code, const char* format, ...) {
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  throw Fault{code, text};
}

Region& allocate(Region::Kind kind, u64 size) {
  void* data = nullptr;
  if (size > kLargestAllocation || posix_memalign(&data, kAlignment, size)) {
    fail(cudaErrorMemoryAllocation, "there is no room for %lu bytes", size);
  }
  memset(data, 0xff, size);
  Region region{kind, reinterpret_cast<u64>(data), size, static_cast<char*>(data)};
  if (kind == Region::kDevice) {
    region.base = next_address + kAlignment;
    next_address += round_up(size, kGap) + kGap;
  }
  if (size <= kLargestRaceChecked) {
    region.written = static_cast<u32*>(calloc(2 * size, sizeof(u32)));
    region.read = region.written + size;
  }
  return regions[region.base] = region;
}

void register_host_memory(void* data, u64 size) {
  const u64 base = reinterpret_cast<u64>(data);
  regions[base] = {Region::kRegistered, base, size, static_cast<char*>(data)};
}

void release(u64 base) {
  const Region& region = regions.at(base);
  if (region.kind != Region::kRegistered) free(region.data);
  free(region.written);
  regions.erase(base);
}

const Region* find_region(u64 address) {
  auto after = regions.upper_bound(address);
  if (after == regions.begin()) return nullptr;
  const Region& region = (--after)->second;
  return region.holds(address, 1) ? &region : nullptr;
}

bool is_device_address(u64 address) { return address >= kFirstAddress && address < next_address; }

std::string describe_address(u64 address) {
  char text[160];
  auto near = regions.upper_bound(address + kAlignment);
  if (near != regions.begin() && address + kGap - (--near)->first < near->second.size + 2 * kGap) {
    snprintf(text, sizeof text, "offset %ld of an allocation of %lu bytes", address - near->first,
             near->second.size);
  } else {
    snprintf(text, sizeof text, "%#lx, which is freed, the host's, or wild", address);
  }
  return text;
}

char* device_bytes(u64 address, u64 size) {
  const Region* region = find_region(address);
  if (!region || !region->holds(address, size)) {
    fail(cudaErrorIllegalAddress, "%lu bytes are out of bounds at %s", size,
         describe_address(address).c_str());
  }
  return region->at(address);
}

void forget_global_accesses() {
  for (auto& [base, region] : regions) {
    if (region.written) memset(region.written, 0, 2 * region.size * sizeof(u32));
  }
}

}  // namespace sim
