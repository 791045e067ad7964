// Finds the PTX in what nvcc embeds: a header, then entries that each have a header and a payload.
#include <dlfcn.h>

#include <cstring>

#include "runtime.h"

namespace sim {
namespace {

constexpr u32 kFatbinMagic = 0xba55ed50, kWrapperMagic = 0x466243b1;
constexpr u16 kPtxEntry = 1;
constexpr u64 kLz4 = 0x2000, kZstandard = 0x8000;

struct FatbinHeader {
  u32 magic;
  u16 version, size;
  u64 entries_size;
};

struct EntryHeader {
  u16 kind, version;
  u32 size;
  u64 payload_size;
  u32 compressed_size, options, ptx_version, architecture, name_offset, name_size;
  u64 flags, reserved, uncompressed_size;
};

template <class Function>
Function* system_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW);
  if (!handle)
    fail(cudaErrorInvalidKernelImage, "the PTX is compressed, and %s is missing", library);
  return reinterpret_cast<Function*>(dlsym(handle, name));
}

std::string payload_of(const EntryHeader& entry) {
  const char* payload = reinterpret_cast<const char*>(&entry) + entry.size;
  if (!(entry.flags & (kLz4 | kZstandard))) return {payload, strnlen(payload, entry.payload_size)};
  std::string text(entry.uncompressed_size, 0);
  if (entry.flags & kZstandard) {
    system_function<size_t(void*, size_t, const void*, size_t)>("libzstd.so.1", "ZSTD_decompress")(
        text.data(), text.size(), payload, entry.compressed_size);
  } else {
    system_function<int(const char*, char*, int, int)>("liblz4.so.1", "LZ4_decompress_safe")(
        payload, text.data(), entry.compressed_size, text.size());
  }
  return text.c_str();
}

int newest_ptx = kArchitecture;

}  // namespace

std::string ptx_in(const void* image) {
  const auto* header = static_cast<const FatbinHeader*>(image);
  if (header->magic == kWrapperMagic) return ptx_in(static_cast<const void* const*>(image)[1]);
  if (header->magic != kFatbinMagic) return static_cast<const char*>(image);
  const EntryHeader* best = nullptr;
  const char* first = static_cast<const char*>(image) + header->size;
  for (const char* at = first; at < first + header->entries_size;) {
    const auto* entry = reinterpret_cast<const EntryHeader*>(at);
    if (entry->kind == kPtxEntry && entry->architecture <= newest_ptx &&
        (!best || entry->architecture > best->architecture)) {
      best = entry;
    }
    at += entry->size + entry->payload_size;
  }
  if (!best)
    fail(cudaErrorNoKernelImageForDevice, "there is no PTX for compute_%d or earlier", newest_ptx);
  return payload_of(*best);
}

}  // namespace sim

extern "C" void simulator_take_hopper_ptx(bool does) {
  sim::newest_ptx = does ? 90 : sim::kArchitecture;
}
