// What a compiled model lends to each of its kernels. Plain data, since the model's own code and
// its kernels may be built for different instruction sets.
#pragma once

#include <cstddef>

#include "edgekern/c_api.h"

namespace edgekern::model {

struct Step {
  // As much as the node's scratch() asks for. Each part has the target's alignment.
  char* shared_scratch;
  char* thread_scratch;
  size_t thread_scratch_stride;

  // At least 1.
  size_t threads;
  void (*parallel_for)(void* pool, size_t count, edgekern_task task, void* state);
  void* pool;
};

// Calls body(first, last, scratch) on disjoint ranges that cover [0, items): at most one for each
// thread, each with its own scratch. It makes no more ranges than `items / grain`.
template <typename Body>
__attribute__((always_inline)) inline void share(const Step& step, ptrdiff_t items, ptrdiff_t grain,
                                                 const Body& body) {
  struct Work {
    const Step& step;
    const Body& body;
    ptrdiff_t items, parts;

    // Not inlined, so that the body is compiled once.
    __attribute__((noinline)) static void run(void* state, size_t index) {
      const Work& work = *static_cast<const Work*>(state);
      const auto part = static_cast<ptrdiff_t>(index);
      work.body(work.items * part / work.parts, work.items * (part + 1) / work.parts,
                work.step.thread_scratch + index * work.step.thread_scratch_stride);
    }
  };
  const ptrdiff_t most = items / grain, threads = static_cast<ptrdiff_t>(step.threads);
  Work work{step, body, items, most < 2 ? 1 : most < threads ? most : threads};
  if (work.parts == 1) {
    Work::run(&work, 0);
  } else {
    step.parallel_for(step.pool, static_cast<size_t>(work.parts), Work::run, &work);
  }
}

}  // namespace edgekern::model
