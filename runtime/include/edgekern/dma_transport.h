/* A transport for firmware: from external flash or other slow memory, by DMA or by memcpy. */
#ifndef EDGEKERN_DMA_TRANSPORT_H
#define EDGEKERN_DMA_TRANSPORT_H

#include "transport.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Your driver of one DMA channel. Every field may be zero. */
typedef struct edgekern_dma_driver {
  /* Begins a copy and returns. No other begins until you call edgekern_dma_transport_done, which
   * may itself call this. Without it, the processor copies with memcpy. */
  void (*begin)(void* context, void* to, uintptr_t from, size_t bytes);
  /* Called again and again while the model waits: poll the channel here, or sleep. */
  void (*idle)(void* context);
  /* Discards the data cache's lines for a range, which is aligned to EDGEKERN_TRANSPORT_ALIGNMENT.
   * Called before a copy, so that no dirty line is written over it, and again after, since the
   * core may have read ahead. Never called from edgekern_dma_transport_done. */
  void (*invalidate)(void* context, void* address, size_t bytes);
  /* The most that `begin` takes. A longer copy comes in parts. */
  size_t most_bytes;
  void* context;
} edgekern_dma_driver;

/* The transport's storage, which the caller owns and must not move. Its fields are private. */
typedef struct edgekern_dma_transport {
  uintptr_t words[64];
} edgekern_dma_transport;

/* `address` is that of the `bytes` of weights.bin, as the driver knows it. `driver` may be NULL. */
edgekern_transport edgekern_dma_transport_init(edgekern_dma_transport* dma, uintptr_t address,
                                               size_t bytes, const edgekern_dma_driver* driver);

/* Says that what `begin` began has ended. Call it from `idle`, or from an interrupt of the core
 * that runs the model. */
void edgekern_dma_transport_done(edgekern_dma_transport* dma, bool succeeded);

#ifdef __cplusplus
}
#endif

#endif
