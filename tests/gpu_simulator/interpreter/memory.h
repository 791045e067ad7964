// The memory that kernels can reach.
#pragma once

#include "program.h"

namespace sim {

struct Region {
  enum Kind { kDevice, kPinned, kRegistered, kManaged, kShared, kPrivate };
  Kind kind = kDevice;
  u64 base = 0, size = 0;
  char* data = nullptr;
  // For each byte, the stamps of its last write and of its reads. Null where races are not checked.
  u32* written = nullptr;
  u32* read = nullptr;

  bool holds(u64 address, u64 bytes) const {
    return address - base < size && bytes <= size - (address - base);
  }
  char* at(u64 address) const { return data + (address - base); }
};

// All its bits are set. Device addresses are never reused, and the host crashes on reading one.
Region& allocate(Region::Kind kind, u64 size);
void register_host_memory(void* data, u64 size);
void release(u64 base);
const Region* find_region(u64 address);
// Whether it ever was, or nearly was, in device memory.
bool is_device_address(u64 address);
// Says where an address lies relative to the nearest allocation.
std::string describe_address(u64 address);
// The host's view of device memory. It faults if the range is not within one allocation.
char* device_bytes(u64 address, u64 size);
void forget_global_accesses();

}  // namespace sim
