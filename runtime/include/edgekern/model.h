/* What the headers of all compiled models share. */
#ifndef EDGEKERN_MODEL_H
#define EDGEKERN_MODEL_H

#include "c_api.h"

/* One instance of a model. Its fields are private. */
typedef struct edgekern_instance {
  char* arena;
  size_t arena_bytes;
  size_t threads;
  void (*parallel_for)(void* pool, size_t count, edgekern_task task, void* state);
  void* pool;
} edgekern_instance;

/* One instance of a model on a CUDA device. */
typedef struct edgekern_cuda_instance edgekern_cuda_instance;

#endif
