// The harness's device.
#include <cuda_runtime_api.h>
#include <edgekern/tensor.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <vector>

#include "device.h"

namespace device {
namespace {

// More than the host takes to queue a step.
constexpr std::chrono::microseconds kHeadStartPerStep{20};

std::vector<cudaEvent_t> events;
// The step that ends at each event after the first.
std::vector<int> ended;
std::chrono::steady_clock::time_point held_until;

void require(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
  exit(1);
}

cudaStream_t queue() { return static_cast<cudaStream_t>(stream()); }

void record() {
  if (events.size() == ended.size()) require(cudaEventCreate(&events.emplace_back()));
  require(cudaEventRecord(events[ended.size()], queue()));
}

void lend_tensor(edgekern_value& value, size_t position, bool is_output) {
  // Each exactly as large as its tensor, so that a sanitizer sees a stray access.
  static std::map<std::pair<size_t, size_t>, void*> kept;
  if (value.tag != EDGEKERN_TAG_TENSOR) return;
  edgekern_tensor& tensor = *value.as.tensor;
  const size_t bytes = is_output ? tensor.capacity : edgekern::Tensor(tensor).nbytes();
  void*& memory = kept[{position, bytes}];
  if (bytes) {
    if (!memory) memory = take_memory(bytes);
    require(is_output ? cudaMemsetAsync(memory, 0xff, bytes, queue())
                      : cudaMemcpyAsync(memory, tensor.data, bytes, cudaMemcpyDefault, queue()));
  }
  tensor.data = memory;
  tensor.device = EDGEKERN_DEVICE_CUDA;
}

}  // namespace

void* stream() {
  static cudaStream_t own;
  if (!own) require(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
  return own;
}

void* take_memory(size_t bytes) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, bytes));
  require(cudaMemsetAsync(memory, 0xff, bytes, queue()));
  return memory;
}

void lend(edgekern_value* inputs, size_t input_count, edgekern_value* outputs,
          size_t output_count) {
  for (size_t i = 0; i < input_count; ++i) lend_tensor(inputs[i], i, false);
  for (size_t i = 0; i < output_count; ++i) lend_tensor(outputs[i], input_count + i, true);
  require(cudaStreamSynchronize(queue()));
}

const void* fetch(const void* data, size_t bytes) {
  static std::vector<char> copy;
  copy.resize(bytes);
  if (bytes) require(cudaMemcpyAsync(copy.data(), data, bytes, cudaMemcpyDefault, queue()));
  require(cudaStreamSynchronize(queue()));
  return copy.data();
}

// The stream is held while the host gets ahead. A short kernel would otherwise show the time that
// the next launch took to arrive.
void start_steps(size_t count) {
  held_until = std::chrono::steady_clock::now() + kHeadStartPerStep * count;
  const cudaHostFn_t hold = [](void*) {
    while (std::chrono::steady_clock::now() < held_until) continue;
  };
  require(cudaLaunchHostFunc(queue(), hold, nullptr));
  ended.clear();
  record();
}

void end_step(int step) {
  ended.push_back(step);
  record();
}

int64_t finish_steps(int64_t* times) {
  int64_t total = 0;
  for (size_t i = 0; i < ended.size(); ++i) {
    float milliseconds = 0;
    require(cudaEventElapsedTime(&milliseconds, events[i], events[i + 1]));
    const auto nanoseconds = static_cast<int64_t>(milliseconds * 1e6);
    times[ended[i]] += nanoseconds;
    total += nanoseconds;
  }
  return total;
}

}  // namespace device
