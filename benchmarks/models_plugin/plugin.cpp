#include <edgekern/executorch_threads.h>
#include <edgekern/thread_pool.h>
#include <ours/registry.h>

// Refers to the table, so that the linker keeps it.
auto* keep_table = &ours::kernels;

// Makes our kernels use our pool in place of ExecuTorch's. Only the first call counts.
extern "C" void lend_pool(size_t threads) {
  static edgekern::ThreadPool pool(threads);
  static const edgekern_resources resources = pool.lend();
  edgekern::use_threads_in_executorch(&resources);
}
