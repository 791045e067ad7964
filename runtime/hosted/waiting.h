// What the thread pool and the file transport share: a clock, and a way to wait for a thread.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <time.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace edgekern::detail {

// Waking a thread takes tens of microseconds, which is longer than many a layer. So a thread stays
// awake through the gaps between the steps of a model.
inline constexpr int64_t kSpinNanoseconds = 500'000;
inline constexpr int kChecksBetweenYields = 128;
inline constexpr size_t kCacheLine = 64;

inline int64_t nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Where threads wait for a condition on sequentially consistent atomics.
class Event {
 public:
  ~Event() {
    pthread_cond_destroy(&changed_);
    pthread_mutex_destroy(&mutex_);
  }

  template <typename Condition>
  void await(const Condition& holds) {
    if (spin(holds)) return;
    pthread_mutex_lock(&mutex_);
    ++sleepers_;
    while (!holds()) pthread_cond_wait(&changed_, &mutex_);
    --sleepers_;
    pthread_mutex_unlock(&mutex_);
  }

  // Call this after making the condition true.
  void wake(size_t most) {
    if (sleepers_ == 0) return;
    pthread_mutex_lock(&mutex_);
    const size_t count = most < sleepers_ ? most : sleepers_.load();
    pthread_mutex_unlock(&mutex_);
    for (size_t i = 0; i < count; ++i) pthread_cond_signal(&changed_);
  }

 private:
  template <typename Condition>
  static bool spin(const Condition& holds) {
    for (int64_t deadline = 0;;) {
      for (int check = 0; check < kChecksBetweenYields; ++check) {
        if (holds()) return true;
        relax();
      }
      const int64_t now = nanoseconds();
      if (deadline == 0) deadline = now + kSpinNanoseconds;
      if (now > deadline) return false;
      sched_yield();  // The thread that we wait for may need this very processor.
    }
  }

  std::atomic<size_t> sleepers_{0};
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed_ = PTHREAD_COND_INITIALIZER;
};

// The place of a T in the storage that a public header declares for it.
template <typename T, typename Storage>
T* stored_in(Storage* storage) {
  static_assert(sizeof(T) + alignof(T) <= sizeof(Storage));
  const uintptr_t padding = (0 - reinterpret_cast<uintptr_t>(storage)) % alignof(T);
  return reinterpret_cast<T*>(reinterpret_cast<char*>(storage) + padding);
}

}  // namespace edgekern::detail
