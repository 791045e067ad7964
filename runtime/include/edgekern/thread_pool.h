/* A ready pool behind the parallel-for hook of edgekern_resources, for systems with POSIX threads.
 * Link edgekern::threads.
 */
#ifndef EDGEKERN_THREAD_POOL_H
#define EDGEKERN_THREAD_POOL_H

#include "c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The pool's storage, which the caller owns and must not move. Its fields are private. */
typedef struct edgekern_thread_pool {
  uint64_t words[96];
} edgekern_thread_pool;

/* `threads` counts the calling thread; 0 means one for each processor that the process may use.
 * Workers start when a call first needs them. If the system refuses one, the rest do its share. */
void edgekern_thread_pool_init(edgekern_thread_pool* pool, size_t threads);

/* Sets `parallel_for`, `pool` and `threads`, and leaves the other fields alone. */
void edgekern_thread_pool_lend(edgekern_thread_pool* pool, edgekern_resources* resources);

/* Ends the workers and waits for them. No call may be using the pool. */
void edgekern_thread_pool_destroy(edgekern_thread_pool* pool);

#ifdef __cplusplus
}

namespace edgekern {

class ThreadPool {
 public:
  explicit ThreadPool(size_t threads = 0) { edgekern_thread_pool_init(&pool_, threads); }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { edgekern_thread_pool_destroy(&pool_); }

  // The given resources, with this pool's threads.
  edgekern_resources lend(edgekern_resources resources = {}) {
    edgekern_thread_pool_lend(&pool_, &resources);
    return resources;
  }

 private:
  edgekern_thread_pool pool_;
};

}  // namespace edgekern
#endif

#endif
