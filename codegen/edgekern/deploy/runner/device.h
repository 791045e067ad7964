// What the harness needs when the model runs on a GPU. Only then is cuda.cpp linked.
#pragma once

#include <edgekern/c_api.h>

namespace device {

#ifdef RUNNER_ON_CUDA
inline constexpr bool kExists = true;
#else
inline constexpr bool kExists = false;
#endif

// The model's stream, made at the first call.
void* stream();
// Device memory with all bits set, which is NaN.
void* take_memory(size_t bytes);

// Moves a call's tensors to the device. Calls with the same sizes get the same addresses.
void lend(edgekern_value* inputs, size_t input_count, edgekern_value* outputs, size_t output_count);
// Waits for the stream. Gives a copy on the host, which lasts until the next.
const void* fetch(const void* data, size_t bytes);

// The device's own clock times the steps, so that no wait comes between them.
void start_steps(size_t count);
void end_step(int step);
// After the model's wait. Adds each step's nanoseconds, and gives their sum.
int64_t finish_steps(int64_t* times);

}  // namespace device
