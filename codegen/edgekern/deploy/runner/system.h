// What the harness needs of its machine. hosted.cpp or board.cpp has it.
#pragma once

#include <edgekern/c_api.h>

// The kinds of record in a reply.
enum Record : int64_t {
  kOutputs,
  kTensor,
  kTime,
  kStepTime,
  kFailure,
  kStack,
  kNoMemory,
  kProcess
};

namespace machine {

// From the file "request", and to the file "reply".
void receive(void* to, size_t bytes);
void send(const void* from, size_t bytes);
[[noreturn]] void finish();

// Zeros. They last until the end, or on a board, until they are given back.
void* take_memory(size_t bytes);
void give_back_from(void* memory);

// Nanoseconds, or a board's ticks.
int64_t now();
// How long to run before measuring, and for how long if no count is given.
extern const int64_t kWarmUp, kMeasuring;

edgekern_resources threads(size_t count);

// Around a call. A board measures its stack in between, and reports it.
void watch_stack();
void report_stack();

}  // namespace machine

// The machine calls this once its files are open.
[[noreturn]] void run_harness();

inline void put_number(int64_t number) { machine::send(&number, sizeof number); }
