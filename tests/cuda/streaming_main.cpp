// Two instances of a streamed model. The second outlives the first, and runs in the caller's graph.
#include <cuda_runtime_api.h>
#include <net/model.h>

#include <cstring>
#include <string>

#include "check.h"

namespace {

constexpr size_t kTokens = 3, kScores = kTokens * 16, kDigestOffset = 24;

template <typename T>
T* on_device(size_t count) {
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, count * sizeof(T)) == cudaSuccess);
  return static_cast<T*>(memory);
}

struct Instance {
  Instance() { CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess); }

  // The weights are gone once it returns.
  edgekern_error init(bool is_another_models = false, size_t arena_bytes = NET_ARENA_BYTES(1)) {
    weights.assign(net_weights, NET_WEIGHTS_BYTES);
    if (is_another_models) ++weights[kDigestOffset];
    bytes_read = 0;
    const edgekern_transport transport{[](void* context, void* to, uint64_t offset, size_t bytes) {
                                         Instance& self = *static_cast<Instance*>(context);
                                         std::memcpy(to, &self.weights[offset], bytes);
                                         self.bytes_read += bytes;
                                         return edgekern_status{};
                                       },
                                       [](void*, size_t) { return edgekern_status{}; }, this};
    edgekern_resources resources{};
    resources.stream = stream;
    const edgekern_error error = net_init(&model, arena, arena_bytes, &resources, &transport).error;
    weights.assign(NET_WEIGHTS_BYTES, 0);
    return error;
  }

  void give(int64_t first) {
    const int64_t given[kTokens] = {first, first + 1, first + 2};
    cudaMemcpyAsync(tokens, given, sizeof given, cudaMemcpyHostToDevice, stream);
    CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
  }

  void print() {
    float taken[kScores];
    cudaMemcpyAsync(taken, scores, sizeof taken, cudaMemcpyDeviceToHost, stream);
    CHECK(!net_wait(&model).error);
    for (const float score : taken) std::printf("%.9g ", score);
    std::printf("\n");
  }

  net_model model;
  cudaStream_t stream;
  char* arena = on_device<char>(NET_ARENA_BYTES(1));
  int64_t* tokens = on_device<int64_t>(kTokens);
  float* scores = on_device<float>(kScores);
  std::string weights;
  size_t bytes_read;
};

}  // namespace

int main() {
  Instance first, second;
  CHECK(first.init(true) == EDGEKERN_INVALID_EXTERNAL_DATA);
  CHECK(first.init(false, NET_ARENA_BYTES(1) - 1) == EDGEKERN_MEMORY_ALLOCATION_FAILED);
  CHECK(!first.init() && first.bytes_read > NET_WEIGHTS_BYTES / 2);
  CHECK(second.init(true) == EDGEKERN_INVALID_EXTERNAL_DATA);
  CHECK(!second.init() && second.bytes_read < 256);

  first.give(0);
  second.give(3);
  for (Instance* each : {&first, &second}) {
    CHECK(!net_forward(&each->model, each->tokens, each->scores).error);
  }
  first.print();
  net_release(&first.model);
  second.print();

  cudaGraph_t graph;
  cudaGraphExec_t replay;
  CHECK(cudaStreamBeginCapture(second.stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  CHECK(!net_forward(&second.model, second.tokens, second.scores).error);
  CHECK(cudaStreamEndCapture(second.stream, &graph) == cudaSuccess);
  CHECK(cudaGraphInstantiateWithFlags(&replay, graph, 0) == cudaSuccess);
  for (const int64_t token : {6, 9}) {
    second.give(token);
    CHECK(cudaGraphLaunch(replay, second.stream) == cudaSuccess);
    second.print();
  }
  net_release(&second.model);
  return check::finish();
}
