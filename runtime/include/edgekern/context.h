// What a kernel gets besides its arguments: a place for errors, scratch memory, threads and a
// stream.
#pragma once

#include <cstddef>
#include <cstdint>

#include "c_api.h"
#include "error.h"

// Fails the call and returns `result` (leave it empty in a void function) unless `condition` holds.
#define EDGEKERN_CHECK(context, condition, error, result, message)         \
  do {                                                                     \
    if (!(condition)) {                                                    \
      (context).fail(::edgekern::Error::error, EDGEKERN_MESSAGE(message)); \
      return result;                                                       \
    }                                                                      \
  } while (false)

namespace edgekern {

using Resources = edgekern_resources;
using Status = edgekern_status;

// Only the calling thread may use a context: allocate and check before going parallel.
class KernelContext {
 public:
  // Frees all scratch memory taken during its life.
  class ScratchScope {
   public:
    explicit ScratchScope(KernelContext& context) : context_(context), used_(context.used_) {}
    ScratchScope(const ScratchScope&) = delete;
    ScratchScope& operator=(const ScratchScope&) = delete;
    ~ScratchScope() { context_.used_ = used_; }

   private:
    KernelContext& context_;
    size_t used_;
  };

  // Not defaulted: GCC would clear the whole object with a slow string instruction.
  KernelContext() : KernelContext(nullptr, 0) {}
  explicit KernelContext(const Resources& resources) : resources_(resources) {}
  KernelContext(void* scratch, size_t size) {
    resources_.scratch = scratch;
    resources_.scratch_size = size;
  }
  KernelContext(const KernelContext&) = delete;
  KernelContext& operator=(const KernelContext&) = delete;

  // The first failure stays until clear(). `message` must be constant text.
  void fail(Error error, const char* message = "", int32_t argument = -1) {
    if (ok()) status_ = {static_cast<edgekern_error>(error), message, argument, scratch_peak()};
  }

  void clear() { status_ = {EDGEKERN_OK, "", -1, scratch_peak()}; }
  bool ok() const { return status_.error == EDGEKERN_OK; }
  Error failure_state() const { return static_cast<Error>(status_.error); }
  const char* message() const { return status_.message; }
  size_t scratch_peak() const { return status_.scratch_peak; }
  const Status& status() const { return status_; }

  // Memory that lasts until the kernel returns. `alignment` is a power of two.
  // When there is too little, fails the call and returns null.
  void* allocate_temp(size_t size, size_t alignment = alignof(std::max_align_t)) {
    if (size == 0) size = 1;  // So that null always means failure.
    const uintptr_t next = reinterpret_cast<uintptr_t>(resources_.scratch) + used_;
    const size_t start = saturating_add(used_, (0 - next) & (alignment - 1));
    const size_t end = saturating_add(start, size);
    if (end > status_.scratch_peak) status_.scratch_peak = end;

    void* memory = nullptr;
    if (end <= resources_.scratch_size) {
      memory = static_cast<char*>(resources_.scratch) + start;
    } else if (resources_.allocate && end != SIZE_MAX) {
      memory = resources_.allocate(resources_.allocator, size, alignment);
    }
    EDGEKERN_CHECK(*this, memory, MemoryAllocationFailed, nullptr, "too little scratch memory");
    used_ = end;
    return memory;
  }

  template <typename T>
  T* allocate(size_t count, size_t alignment = alignof(T)) {
    const size_t size = count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
    return static_cast<T*>(allocate_temp(size, alignment));
  }

  // Where CUDA kernels are queued: a cudaStream_t, which cuda_stream() gives with its type.
  void* stream() const { return resources_.stream; }
  void set_stream(void* stream) { resources_.stream = stream; }

  size_t num_threads() const {
    if (lend_threads_) {
      lend_threads_(resources_);
      lend_threads_ = nullptr;
    }
    return resources_.parallel_for && resources_.threads > 1 ? resources_.threads : 1;
  }

  // Calls task(index) for each index below `count`, perhaps at the same time.
  template <typename Task>
  void run_tasks(size_t count, const Task& task) const {
    const edgekern_task run = [](void* state, size_t index) {
      (*static_cast<const Task*>(state))(index);
    };
    void* const state = const_cast<Task*>(&task);
    if (count > 1 && num_threads() > 1) {
      resources_.parallel_for(resources_.pool, count, run, state);
    } else {
      for (size_t index = 0; index < count; ++index) run(state, index);
    }
  }

  // Calls body(first, last) on disjoint ranges that cover [begin, end), at most one a thread.
  // Work is only split into ranges of at least `grain`.
  template <typename Body>
  void parallel_for(ptrdiff_t begin, ptrdiff_t end, ptrdiff_t grain, const Body& body) const {
    if (begin >= end) return;
    const ptrdiff_t length = end - begin;
    const ptrdiff_t most = grain > 1 ? length / grain : length;
    const auto threads = static_cast<ptrdiff_t>(num_threads());
    const ptrdiff_t parts = most < 1 ? 1 : most < threads ? most : threads;
    const auto boundary = [=](ptrdiff_t part) {
      return begin + length / parts * part + (part < length % parts ? part : length % parts);
    };
    run_tasks(static_cast<size_t>(parts), [&](size_t index) {
      const auto part = static_cast<ptrdiff_t>(index);
      body(boundary(part), boundary(part + 1));
    });
  }

 protected:
  // For a host that is slow to tell of its threads. Most calls are too small to ask.
  using LendThreads = void (*)(Resources& resources);
  KernelContext(decltype(Resources::allocate) allocate, void* allocator, LendThreads lend_threads)
      : lend_threads_(lend_threads) {
    resources_.allocate = allocate;
    resources_.allocator = allocator;
  }

 private:
  static size_t saturating_add(size_t a, size_t b) { return a > SIZE_MAX - b ? SIZE_MAX : a + b; }

  mutable Resources resources_{};
  mutable LendThreads lend_threads_ = nullptr;
  Status status_{EDGEKERN_OK, "", -1, 0};
  size_t used_ = 0;
};

}  // namespace edgekern
