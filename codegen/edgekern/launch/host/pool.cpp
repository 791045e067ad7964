// The threads behind the parallel-for hook, shared by all kernels that Python launches.
#include <pthread.h>

#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "edgekern/c_api.h"

namespace {

class Pool {
 public:
  // The caller works too. It does all the work if another caller has the pool.
  void run(size_t count, edgekern_task task, void* state) {
    const std::unique_lock<std::mutex> turn(in_use_, std::try_to_lock);
    if (!turn) {
      for (size_t index = 0; index < count; ++index) task(state, index);
      return;
    }
    std::unique_lock<std::mutex> lock(mutex_);
    grow(count - 1);
    task_ = task;
    state_ = state;
    unclaimed_ = unfinished_ = count;
    for (size_t helper = 1; helper < count; ++helper) work_arrived_.notify_one();
    work(lock);
    work_finished_.wait(lock, [this] { return unfinished_ == 0; });
  }

 private:
  void grow(size_t helpers) {
    try {
      for (; helpers_ < helpers; ++helpers_) std::thread([this] { help(); }).detach();
    } catch (const std::system_error&) {
      // The threads that did start share the work.
    }
  }

  void help() {
    std::unique_lock<std::mutex> lock(mutex_);
    for (;;) {
      work_arrived_.wait(lock, [this] { return unclaimed_ > 0; });
      work(lock);
    }
  }

  void work(std::unique_lock<std::mutex>& lock) {
    while (unclaimed_ > 0) {
      const size_t index = --unclaimed_;
      lock.unlock();
      task_(state_, index);
      lock.lock();
      if (--unfinished_ == 0) work_finished_.notify_one();
    }
  }

  std::mutex in_use_;
  std::mutex mutex_;
  std::condition_variable work_arrived_, work_finished_;
  edgekern_task task_ = nullptr;
  void* state_ = nullptr;
  size_t helpers_ = 0, unclaimed_ = 0, unfinished_ = 0;
};

// Never destroyed, since its threads outlive main. A forked child has none of them, so starts anew.
Pool* pool = new Pool;
const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });

}  // namespace

extern "C" void edgekern_parallel_for(void*, size_t count, edgekern_task task, void* state) {
  static_cast<void>(kForkHandler);
  if (count > 0) pool->run(count, task, state);
}
