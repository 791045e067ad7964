#include <edgekern/context.h>
#include <edgekern/thread_pool.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "check.h"

using edgekern::KernelContext;
using edgekern::ThreadPool;

namespace {

// Longer than a thread spins before it sleeps.
constexpr int kNapMicroseconds = 3000;

// The counters are plain, so that ThreadSanitizer sees a missing order between calls.
bool runs_each_task_once(ThreadPool& pool, int rounds) {
  const KernelContext context(pool.lend());
  for (int round = 0; round < rounds; ++round) {
    std::vector<int> visits(static_cast<size_t>(round % 11));
    context.run_tasks(visits.size(), [&](size_t index) { ++visits[index]; });
    if (!std::all_of(visits.begin(), visits.end(), [](int n) { return n == 1; })) return false;
  }
  return true;
}

// Ends only if all of the tasks run at the same time.
void meet(ThreadPool& pool, size_t threads) {
  std::atomic<size_t> arrived{0};
  KernelContext(pool.lend()).run_tasks(threads, [&](size_t) {
    for (++arrived; arrived < threads;) std::this_thread::yield();
  });
  CHECK(arrived == threads);
}

void test_sizes() {
  for (const size_t threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    CHECK(pool.lend().threads == threads);
    CHECK(runs_each_task_once(pool, 500));
  }
  CHECK(ThreadPool().lend().threads >= 1);
}

void test_lending_keeps_scratch_memory() {
  edgekern::Resources resources{};
  resources.scratch_size = 7;
  CHECK(ThreadPool(2).lend(resources).scratch_size == 7);
}

void test_sleepers_wake() {
  ThreadPool pool(4);
  meet(pool, 4);
  usleep(kNapMicroseconds);
  meet(pool, 4);

  std::atomic<bool> has_begun{false};
  bool has_ended = false;
  KernelContext(pool.lend()).run_tasks(2, [&](size_t index) {
    if (index == 0) {
      while (!has_begun) std::this_thread::yield();
    } else {
      has_begun = true;
      usleep(kNapMicroseconds);
      has_ended = true;
    }
  });
  CHECK(has_ended);
}

void test_nested_and_rival_calls() {
  ThreadPool pool(3);
  bool nested[3] = {};
  KernelContext(pool.lend()).run_tasks(3, [&](size_t i) {
    nested[i] = runs_each_task_once(pool, 20);
  });
  CHECK(nested[0] && nested[1] && nested[2]);

  bool rival_is_right = false;
  std::thread rival([&] { rival_is_right = runs_each_task_once(pool, 2000); });
  CHECK(runs_each_task_once(pool, 2000));
  rival.join();
  CHECK(rival_is_right);
}

}  // namespace

int main() {
  alarm(120);  // A lost wake-up would hang.
  test_sizes();
  test_lending_keeps_scratch_memory();
  test_sleepers_wake();
  test_nested_and_rival_calls();
  return check::finish();
}
