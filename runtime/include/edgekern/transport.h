/* How a model that was compiled with a memory budget gets at its weights.
 *
 * A transport copies bytes of the model's weights.bin to fast memory. It serves one call of one
 * instance at a time. dma_transport.h and file_transport.h have ready ones.
 */
#ifndef EDGEKERN_TRANSPORT_H
#define EDGEKERN_TRANSPORT_H

#include "c_api.h"

/* Each buffer that a model has filled begins and ends on a multiple of this, and the model leaves
 * all of it alone until it has waited. So a transport may discard the cache lines around a copy. */
#define EDGEKERN_TRANSPORT_ALIGNMENT 64

/* A function that succeeds may return a status of all zeros. */
typedef struct edgekern_transport {
  /* Begins to copy `bytes`, which is never 0, from `offset` in weights.bin. It may finish the copy
   * at once, or leave it all to `wait`. */
  edgekern_status (*start)(void* context, void* to, uint64_t offset, size_t bytes);
  /* Returns once every copy is complete, but for the `pending` that were started last.
   * With `pending` 0, it leaves nothing in flight even if it fails. */
  edgekern_status (*wait)(void* context, size_t pending);
  void* context;
} edgekern_transport;

#endif
