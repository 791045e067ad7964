// The one pool behind the parallel-for hook of all kernels that Python launches.
#include <pthread.h>

#include "hosted/thread_pool.cpp"

namespace {

// Never destroyed, since a launch may be running when the interpreter exits.
edgekern_thread_pool pool;
edgekern_resources lent;

// Each launch limits its own threads, through the number of its tasks.
void start_pool() {
  edgekern_thread_pool_init(&pool, SIZE_MAX);
  edgekern_thread_pool_lend(&pool, &lent);
}

// A forked child has none of the workers, so starts anew.
__attribute__((constructor)) void on_load() {
  start_pool();
  pthread_atfork(nullptr, nullptr, start_pool);
}

}  // namespace

extern "C" void edgekern_parallel_for(void*, size_t count, edgekern_task task, void* state) {
  lent.parallel_for(lent.pool, count, task, state);
}
