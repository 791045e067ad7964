// The harness's machine, on an emulated board. Files go through semihosting.
//
// RAM holds the static data, then what the harness takes, then free words, and at its top the
// stack.
#include "board.h"

#include <edgekern/dma_transport.h>

#include "system.h"
#include "transport.h"

// From board.ld.
extern "C" char data_image[], data_start[], data_end[], zeros_end[], stack_top[];
extern "C" void (*constructors_start[])(), (*constructors_end[])();

namespace {

enum Operation { kOpen = 1, kWrite = 5, kRead = 6, kSeek = 10, kExit = 0x18 };
constexpr uintptr_t kReadMode = 1, kWriteMode = 5, kExitedNormally = 0x20026;
constexpr uint32_t kUnused = 0x5eed57ac;
// Left free below the stack pointer, for the frames of the harness itself.
constexpr uintptr_t kOwnStack = 64;

uintptr_t request, reply, free_start;

template <size_t N>
uintptr_t open(const char (&name)[N], uintptr_t mode) {
  const uintptr_t words[] = {reinterpret_cast<uintptr_t>(name), mode, N - 1};
  return static_cast<uintptr_t>(semihost(kOpen, words));
}

void transfer(Operation operation, uintptr_t file, const void* memory, size_t bytes) {
  const uintptr_t words[] = {file, reinterpret_cast<uintptr_t>(memory), bytes};
  if (bytes) semihost(operation, words);
}

uintptr_t free_end() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kOwnStack; }

volatile uint32_t& word_at(uintptr_t address) { return *reinterpret_cast<uint32_t*>(address); }

}  // namespace

namespace machine {

// Each run takes as many instructions as any other.
const int64_t kWarmUp = 0, kMeasuring = 0;

void receive(void* to, size_t bytes) { transfer(kRead, request, to, bytes); }

void send(const void* from, size_t bytes) { transfer(kWrite, reply, from, bytes); }

void finish() {
  for (;;) semihost(kExit, reinterpret_cast<void*>(kExitedNormally));
}

void* take_memory(size_t bytes) {
  const uintptr_t start = free_start;
  free_start += (bytes + 15) & ~size_t{15};
  if (free_start > free_end()) {
    put_number(kNoMemory);
    finish();
  }
  return __builtin_memset(reinterpret_cast<void*>(start), 0, bytes);
}

void give_back_from(void* memory) { free_start = reinterpret_cast<uintptr_t>(memory); }

edgekern_resources threads(size_t) { return {}; }

// The file stands for an external memory, and the emulator for the DMA that reads it.
edgekern_transport transport(uint64_t) {
  static edgekern_dma_transport dma;
  static uintptr_t weights;
  weights = open("weights", kReadMode);
  edgekern_dma_driver driver{};
  driver.begin = [](void*, void* to, uintptr_t from, size_t bytes) {
    const uintptr_t words[] = {weights, from};
    semihost(kSeek, words);
    transfer(kRead, weights, to, bytes);
  };
  driver.idle = [](void*) { edgekern_dma_transport_done(&dma, true); };
  return edgekern_dma_transport_init(&dma, 0, SIZE_MAX, &driver);
}

void watch_stack() {
  for (uintptr_t at = free_start, end = free_end(); at < end; at += 4) word_at(at) = kUnused;
}

void report_stack() {
  uintptr_t lowest = free_start;
  while (word_at(lowest) == kUnused) lowest += 4;
  put_number(lowest == free_start ? kNoMemory : kStack);
  if (lowest == free_start) finish();
  put_number(reinterpret_cast<uintptr_t>(stack_top) - lowest);
}

}  // namespace machine

void board_main() {
  volatile char* to = data_start;
  for (const char* from = data_image; to < zeros_end; ++to) *to = to < data_end ? *from++ : 0;
  asm volatile("" ::: "memory");  // The compiler does not know that those were our variables.
  free_start = reinterpret_cast<uintptr_t>(zeros_end);
  request = open("request", kReadMode);
  reply = open("reply", kWriteMode);
  for (auto* construct = constructors_start; construct < constructors_end; ++construct) {
    (*construct)();
  }
  run_harness();
}

void board_fault(uint32_t cause, uint32_t address, uint32_t detail) {
  // A stack that overflowed may have spoilt the open file, so this has one of its own.
  const uint32_t words[] = {cause, address, detail};
  transfer(kWrite, open("fault", kWriteMode), words, sizeof words);
  machine::finish();
}
