// Which threads a kernel's context has inside ExecuTorch's runtime.
#include <edgekern/detail/executorch_view.h>
#include <executorch/runtime/platform/runtime.h>

#include <vector>

#include "check.h"

namespace {

namespace extension = executorch::extension;

size_t threads_of_a_call() {
  executorch::runtime::KernelRuntimeContext host;
  const edgekern::detail::et::Context context(host, "test");
  std::vector<int> visits(37);
  context.run_tasks(visits.size(), [&](size_t index) { ++visits[index]; });
  CHECK(visits == std::vector<int>(37, 1));
  return context.num_threads();
}

}  // namespace

int main() {
  executorch::runtime::runtime_init();
  const auto own_threads = static_cast<size_t>(extension::get_thread_count());
  CHECK(threads_of_a_call() == own_threads);
  {
    const extension::threadpool::NoThreadPoolGuard guard;
    CHECK(threads_of_a_call() == 1);
  }

  int calls = 0;
  edgekern::Resources lent{};
  lent.threads = own_threads + 1;
  lent.pool = &calls;
  lent.parallel_for = [](void* pool, size_t count, edgekern_task task, void* state) {
    ++*static_cast<int*>(pool);
    while (count > 0) task(state, --count);
  };
  edgekern::use_threads_in_executorch(&lent);
  CHECK(threads_of_a_call() == lent.threads && calls == 1);
  edgekern::use_threads_in_executorch(nullptr);
  CHECK(threads_of_a_call() == own_threads && calls == 1);
  return check::finish();
}
