// What a compiled model's own code stands on: its arena, and one call of a method.
#pragma once

#include <cstddef>
#include <cstdint>

#include "edgekern/kernel.h"
#include "edgekern/model.h"
#include "model/step.h"

// Only `edgekern run` defines these, and only code that it generates calls them.
extern "C" void edgekern_observe_step(int step);
extern "C" void edgekern_observe_tensor(int number, const void* data, size_t bytes,
                                        const int32_t* sizes, size_t dim);

namespace edgekern::model {

// The arena holds, in order: mutable buffers, activations, shared scratch, each thread's scratch.
struct ArenaLayout {
  size_t alignment, shared_scratch, thread_scratch, bytes_per_thread;
};

inline Status refuse(const char* where, Error error, const char* message, int32_t argument = -1) {
  const Status status{static_cast<edgekern_error>(error), message, argument, 0};
  edgekern_platform_log(where, &status);
  return status;
}

inline constexpr Status kDone{EDGEKERN_OK, "", -1, 0};

inline Status start(edgekern_instance& instance, const ArenaLayout& layout, void* arena,
                    size_t bytes, const Resources* lent, const char* where, const char* too_small) {
  instance = {};
  const size_t threads = lent && lent->parallel_for && lent->threads ? lent->threads : 1;
  // Always counted, so that an arena that is large enough here is so at any address.
  const size_t fixed = layout.alignment - 1 + layout.thread_scratch;
  if (!arena || bytes < fixed || (bytes - fixed) / threads < layout.bytes_per_thread) {
    return refuse(where, Error::MemoryAllocationFailed, too_small);
  }
  const size_t padding = (0 - reinterpret_cast<uintptr_t>(arena)) & (layout.alignment - 1);
  instance = {static_cast<char*>(arena) + padding, bytes - padding, threads,
              lent ? lent->parallel_for : nullptr, lent ? lent->pool : nullptr};
  return kDone;
}

inline Step step_of(const edgekern_instance& instance, const ArenaLayout& layout) {
  return {instance.arena + layout.shared_scratch,
          instance.arena + layout.thread_scratch,
          layout.bytes_per_thread,
          instance.threads,
          instance.parallel_for,
          instance.pool};
}

// Library kernels get all the scratch, and whatever else the arena has to spare.
inline Resources resources_of(const edgekern_instance& instance, const ArenaLayout& layout) {
  Resources resources{};
  resources.scratch = instance.arena + layout.shared_scratch;
  resources.scratch_size = instance.arena_bytes - layout.shared_scratch;
  resources.parallel_for = instance.parallel_for;
  resources.pool = instance.pool;
  resources.threads = instance.threads;
  return resources;
}

// Keeps each library call in a function of its own, or a long method would take long to compile.
template <typename Call>
__attribute__((noinline)) bool succeeds(KernelContext& context, const Call& call) {
  const KernelContext::ScratchScope scope(context);
  call();
  return context.ok();
}

template <typename T>
T* at(char* memory, size_t offset) {
  return reinterpret_cast<T*>(memory + offset);
}

template <typename T>
const T* at(const char* memory, size_t offset) {
  return reinterpret_cast<const T*>(memory + offset);
}

template <typename T>
char* bytes_of(T* data) {
  return reinterpret_cast<char*>(data);
}

template <typename T>
const char* bytes_of(const T* data) {
  return reinterpret_cast<const char*>(data);
}

// With a capacity, a kernel may resize it.
inline Tensor tensor(ScalarType dtype, const void* data, ArrayRef<SizesType> sizes,
                     const DimOrderType* order, size_t capacity = 0) {
  edgekern_tensor raw = Tensor(dtype, data, sizes, order).raw();
  raw.capacity = capacity;
  return Tensor(raw);
}

inline bool are_within(const SizesType* sizes, ArrayRef<SizesType> bounds) {
  for (size_t i = 0; i < bounds.size(); ++i) {
    if (!sizes || sizes[i] < 0 || sizes[i] > bounds[i]) return false;
  }
  return true;
}

}  // namespace edgekern::model
