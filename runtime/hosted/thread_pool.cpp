#include "edgekern/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <new>

#include "waiting.h"

namespace edgekern {
namespace {

using detail::Event;
using detail::kCacheLine;

size_t processors() {
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  const long online = sysconf(_SC_NPROCESSORS_ONLN);
  return online > 0 ? static_cast<size_t>(online) : 1;
}

class Pool {
 public:
  explicit Pool(size_t threads) : threads_(threads) {}

  ~Pool() {
    is_ending_ = true;
    work_arrived_.wake(workers_);
    if (workers_ > 0) pthread_join(newest_, nullptr);
  }

  size_t threads() const { return threads_; }

  void run(size_t count, edgekern_task task, void* state) {
    // A second caller, or a task that calls the pool, works alone instead of waiting.
    if (count < 2 || is_taken_.exchange(true, std::memory_order_acquire)) {
      for (size_t index = 0; index < count; ++index) task(state, index);
      return;
    }
    start_workers((count < threads_ ? count : threads_) - 1);
    task_ = task;
    state_ = state;
    count_ = count;
    unfinished_.store(count - 1, std::memory_order_relaxed);
    unclaimed_ = count - 1;
    work_arrived_.wake(count - 1);
    // Always the same part, whose input is then likely to be in this core's cache.
    task(state, 0);
    work();
    work_finished_.await([this] { return unfinished_ == 0; });
    is_taken_.store(false, std::memory_order_release);
  }

 private:
  // The call cannot end while a claim is open, so its description is read only after claiming.
  void work() {
    for (size_t left = unclaimed_; left > 0;) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      task_(state_, count_ - left);
      if (--unfinished_ == 0) work_finished_.wake(1);
      left = unclaimed_;
    }
  }

  // Each worker joins the one before it, so that the pool's size needs no array of handles.
  void start_workers(size_t wanted) {
    while (workers_ < wanted) {
      pthread_t thread;
      is_starting_ = true;
      if (pthread_create(&thread, nullptr, serve, this) != 0) return;
      work_finished_.await([this] { return !is_starting_; });
      newest_ = thread;
      ++workers_;
    }
  }

  static void* serve(void* self) {
    Pool& pool = *static_cast<Pool*>(self);
    const bool is_first = pool.workers_ == 0;
    const pthread_t previous = pool.newest_;
    pool.is_starting_ = false;
    pool.work_finished_.wake(1);
    while (!pool.is_ending_) {
      pool.work_arrived_.await([&pool] { return pool.unclaimed_ > 0 || pool.is_ending_; });
      pool.work();
    }
    if (!is_first) pthread_join(previous, nullptr);
    return nullptr;
  }

  // All that a worker needs for a task comes to it in one cache line.
  alignas(kCacheLine) std::atomic<size_t> unclaimed_{0};
  edgekern_task task_ = nullptr;
  void* state_ = nullptr;
  size_t count_ = 0;
  std::atomic<size_t> unfinished_{0};
  std::atomic<bool> is_ending_{false};

  alignas(kCacheLine) Event work_arrived_;
  Event work_finished_;

  alignas(kCacheLine) std::atomic<bool> is_taken_{false};
  std::atomic<bool> is_starting_{false};
  const size_t threads_;
  size_t workers_ = 0;
  pthread_t newest_{};
};

Pool* pool_in(edgekern_thread_pool* storage) { return detail::stored_in<Pool>(storage); }

}  // namespace
}  // namespace edgekern

void edgekern_thread_pool_init(edgekern_thread_pool* pool, size_t threads) {
  new (edgekern::pool_in(pool)) edgekern::Pool(threads > 0 ? threads : edgekern::processors());
}

void edgekern_thread_pool_lend(edgekern_thread_pool* pool, edgekern_resources* resources) {
  resources->parallel_for = [](void* self, size_t count, edgekern_task task, void* state) {
    static_cast<edgekern::Pool*>(self)->run(count, task, state);
  };
  resources->pool = edgekern::pool_in(pool);
  resources->threads = edgekern::pool_in(pool)->threads();
}

void edgekern_thread_pool_destroy(edgekern_thread_pool* pool) { edgekern::pool_in(pool)->~Pool(); }
