// Allocations and copies.
#include <algorithm>
#include <cstring>

#include "runtime.h"

namespace sim {
namespace {

void allocate_for(void** pointer, Region::Kind kind, size_t size) {
  refuse_during_capture();
  ++counters.allocations;
  *pointer = size ? reinterpret_cast<void*>(allocate(kind, size).base) : nullptr;
}

void release_after_work(void* pointer, std::initializer_list<Region::Kind> kinds) {
  if (!pointer) return;
  const Region* region = find_region(address_of(pointer));
  if (!region || region->base != address_of(pointer) || !std::ranges::count(kinds, region->kind)) {
    fail(cudaErrorInvalidValue, "%p is not an allocation of this kind", pointer);
  }
  refuse_during_capture();
  synchronize_device();
  release(region->base);
}

// One end of a copy: `height` rows that lie `pitch` bytes apart.
struct End {
  const void* pointer;
  size_t pitch, extent;
  bool is_pageable, is_device;

  End(const void* pointer, size_t pitch, size_t width, size_t height)
      : pointer(pointer), pitch(pitch), extent(pitch * (height - 1) + width) {
    const Region* region = find_region(address_of(pointer));
    is_pageable = !region;
    is_device = region && region->kind == Region::kDevice;
    if (pitch < width) fail(cudaErrorInvalidPitchValue, "the pitch is less than the width");
    if (region ? !region->holds(address_of(pointer), extent)
               : !pointer || is_device_address(address_of(pointer))) {
      fail(cudaErrorInvalidValue, "%zu bytes are out of bounds at %s", extent,
           describe_address(address_of(pointer)).c_str());
    }
  }

  // It faults if the memory was freed while the copy waited.
  char* bytes() const {
    return is_pageable ? static_cast<char*>(const_cast<void*>(pointer))
                       : device_bytes(address_of(pointer), extent);
  }
};

void check_direction(const End& to, const End& from, cudaMemcpyKind kind) {
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (kind != cudaMemcpyDefault && ((to_device ? to.is_pageable : to.is_device) ||
                                    (from_device ? from.is_pageable : from.is_device))) {
    fail(cudaErrorInvalidValue, "the pointers do not match the direction of the copy");
  }
}

void copy_rows(void* target, size_t target_pitch, const void* source, size_t source_pitch,
               size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream, bool blocks) {
  if (!width || !height) return;
  const End to(target, target_pitch, width, height), from(source, source_pitch, width, height);
  check_direction(to, from, kind);
  if (blocks && !(to.is_device && from.is_device)) synchronize(stream);
  // Pageable memory is staged before the call returns, even a blocking one, and arrives later.
  std::shared_ptr<std::string> staged;
  if (from.is_pageable && to.is_device && !is_capturing(stream)) {
    staged = std::make_shared<std::string>(from.bytes(), from.extent);
  }
  enqueue(stream, [=] {
    const char* bytes = staged ? staged->data() : from.bytes();
    char* destination = to.bytes();
    for (size_t row = 0; row < height; ++row) {
      memmove(destination + row * to.pitch, bytes + row * from.pitch, width);
    }
    counters.copied_bytes += width * height;
  });
  if (blocks && !staged && !(to.is_device && from.is_device)) {
    synchronize(stream);
    --counters.synchronizations;
  }
}

void fill_bytes(void* pointer, int value, size_t size, cudaStream_t stream) {
  if (!size) return;
  const End end(pointer, size, size, 1);
  if (end.is_pageable) fail(cudaErrorInvalidValue, "%p is not device memory", pointer);
  enqueue(stream, [=] { memset(end.bytes(), value, size); });
}

}  // namespace
}  // namespace sim

using namespace sim;

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t size) {
  RUNTIME_CALL(allocate_for(pointer, Region::kDevice, size));
}

cudaError_t cudaMallocManaged(void** pointer, size_t size, unsigned) {
  RUNTIME_CALL(allocate_for(pointer, Region::kManaged, size));
}

cudaError_t cudaMallocHost(void** pointer, size_t size) {
  RUNTIME_CALL(allocate_for(pointer, Region::kPinned, size));
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned) {
  RUNTIME_CALL(allocate_for(pointer, Region::kPinned, size));
}

cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t stream) {
  RUNTIME_CALL(is_capturing(stream); ++counters.allocations;
               *pointer =
                   size ? reinterpret_cast<void*>(allocate(Region::kDevice, size).base) : nullptr);
}

// A graph keeps what it allocated, for its next launch.
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return enter(__func__, [&] {
    if (!pointer || is_capturing(stream)) return;
    const u64 base = address_of(pointer);
    const Region* region = find_region(base);
    if (!region || region->base != base)
      fail(cudaErrorInvalidValue, "%p is not an allocation", pointer);
    enqueue(stream, [base] {
      device_bytes(base, 1);
      release(base);
    });
  });
}

cudaError_t cudaFree(void* pointer) {
  RUNTIME_CALL(release_after_work(pointer, {Region::kDevice, Region::kManaged}));
}

cudaError_t cudaFreeHost(void* pointer) {
  RUNTIME_CALL(release_after_work(pointer, {Region::kPinned}));
}

cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned) {
  return enter(__func__, [&] {
    refuse_during_capture();
    if (!pointer || !size) fail(cudaErrorInvalidValue, "there is nothing to register");
    if (find_region(address_of(pointer)) || find_region(address_of(pointer) + size - 1)) {
      fail(cudaErrorHostMemoryAlreadyRegistered, "%p is already registered", pointer);
    }
    register_host_memory(pointer, size);
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  RUNTIME_CALL(release_after_work(pointer, {Region::kRegistered}));
}

cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned) {
  RUNTIME_CALL(if (!find_region(address_of(host)))
                   fail(cudaErrorInvalidValue, "%p is not pinned", host);
               *device = host);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return enter(__func__, [&] {
    *attributes = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId};
    const Region* region = find_region(address_of(pointer));
    if (!region) return;
    const bool is_device = region->kind == Region::kDevice;
    void* same = const_cast<void*>(pointer);
    *attributes = {is_device                          ? cudaMemoryTypeDevice
                   : region->kind == Region::kManaged ? cudaMemoryTypeManaged
                                                      : cudaMemoryTypeHost,
                   0, same, is_device ? nullptr : same};
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  RUNTIME_CALL(copy_rows(to, size, from, size, size, 1, kind, nullptr, true));
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  RUNTIME_CALL(copy_rows(to, size, from, size, size, 1, kind, stream, false));
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  RUNTIME_CALL(copy_rows(to, to_pitch, from, from_pitch, width, height, kind, nullptr, true));
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  RUNTIME_CALL(copy_rows(to, to_pitch, from, from_pitch, width, height, kind, stream, false));
}

cudaError_t cudaMemset(void* pointer, int value, size_t size) {
  RUNTIME_CALL(fill_bytes(pointer, value, size, nullptr));
}

cudaError_t cudaMemsetAsync(void* pointer, int value, size_t size, cudaStream_t stream) {
  RUNTIME_CALL(fill_bytes(pointer, value, size, stream));
}
}
