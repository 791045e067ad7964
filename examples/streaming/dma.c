/* A transport over channel 0 of the board's first PL081. */
#include <edgekern/dma_transport.h>

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define PL081(offset) REGISTER(0x50110000 + (offset))
#define DONE_CLEAR PL081(0x008)
#define ERROR_STATUS PL081(0x00C)
#define ERROR_CLEAR PL081(0x010)
#define CONFIGURATION PL081(0x030)
#define CHANNEL_SOURCE PL081(0x100)
#define CHANNEL_DESTINATION PL081(0x104)
#define CHANNEL_CONTROL PL081(0x10C)
#define CHANNEL_CONFIGURATION PL081(0x110)

#define IN_WORDS (2u << 18 | 2u << 21)
#define ADVANCING (3u << 26)
#define THEN_INTERRUPT (1u << 31)
#define ENABLED_WITH_INTERRUPTS (1u | 3u << 14)

/* Of the core. */
#define INTERRUPT_ENABLE(number) (REGISTER(0xE000E100 + (number) / 32 * 4) = 1u << (number) % 32)
#define HAS_DATA_CACHE_ON (REGISTER(0xE000ED14) & 1u << 16)
#define INVALIDATE_LINE REGISTER(0xE000EF5C)

enum { DMA_INTERRUPT = 58, CACHE_LINE = 32 };

static edgekern_dma_transport dma;

static void begin(void* context, void* to, uintptr_t from, size_t bytes) {
  (void)context;
  const bool in_words = ((uintptr_t)to | from | bytes) % 4 == 0;
  CHANNEL_SOURCE = from;
  CHANNEL_DESTINATION = (uintptr_t)to;
  CHANNEL_CONTROL = (in_words ? IN_WORDS | bytes / 4 : bytes) | ADVANCING | THEN_INTERRUPT;
  __asm__ volatile("dsb" ::: "memory");
  CHANNEL_CONFIGURATION = ENABLED_WITH_INTERRUPTS;
  DONE_CLEAR = 0; /* Clears nothing. QEMU 7 raises the interrupt only after such a write. */
}

static void on_interrupt(void) {
  const bool succeeded = !(ERROR_STATUS & 1);
  DONE_CLEAR = 1;
  ERROR_CLEAR = 1;
  edgekern_dma_transport_done(&dma, succeeded);
}

__attribute__((section(".dma_vector"), used)) static void (*const vector)(void) = on_interrupt;

/* Unlike `wfi`, this also returns if the interrupt has come just before. */
static void idle(void* context) {
  (void)context;
  __asm__ volatile("wfe");
}

static void invalidate(void* context, void* address, size_t bytes) {
  (void)context;
  if (!HAS_DATA_CACHE_ON) return;
  __asm__ volatile("dsb" ::: "memory");
  for (size_t i = 0; i < bytes; i += CACHE_LINE) INVALIDATE_LINE = (uintptr_t)address + i;
  __asm__ volatile("dsb\n isb" ::: "memory");
}

edgekern_transport dma_transport(const char* weights, size_t bytes) {
  /* The channel counts to 4095, in bytes or in words. */
  const edgekern_dma_driver driver = {
      .begin = begin, .idle = idle, .invalidate = invalidate, .most_bytes = 4032};
  CONFIGURATION = 1;
  INTERRUPT_ENABLE(DMA_INTERRUPT);
  return edgekern_dma_transport_init(&dma, (uintptr_t)weights, bytes, &driver);
}
