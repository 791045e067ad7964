// Computes center(2 * x + y) on the CPU and on the GPU, with the same calls.
#include <edgekern/cuda.h>
#include <my_ops/functions.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

using namespace edgekern;

namespace {

constexpr SizesType kSizes[] = {3, 100};
constexpr size_t kCount = kSizes[0] * kSizes[1], kBytes = kCount * sizeof(float);

void require(const Status& status) {
  if (status.error == EDGEKERN_OK) return;
  std::fprintf(stderr, "%s: %s\n", edgekern_error_name(status.error), status.message);
  std::exit(1);
}

void require(cudaError_t error) { require(cuda_status(error)); }

// `memory` holds x, y, their weighted sum and the result, one after another.
void compute(KernelContext& context, float* memory, Device device) {
  const auto tensor = [&](size_t n) { return Tensor(memory + n * kCount, kSizes).on(device); };
  Tensor sum = tensor(2), result = tensor(3);
  my_ops::my::axpy_out(context, tensor(0), tensor(1), 2.0, sum);
  my_ops::my::center_out(context, sum, result);
  require(context.status());
}

}  // namespace

int main() {
  std::vector<float> host(4 * kCount), from_gpu(kCount);
  for (size_t i = 0; i < 2 * kCount; ++i) host[i] = std::sin(static_cast<float>(i));
  alignas(64) static char scratch[16 << 10];
  KernelContext context(scratch, sizeof scratch);
  compute(context, host.data(), Device::CPU);

  cudaStream_t stream;
  float* gpu;
  require(cudaStreamCreate(&stream));
  require(cudaMalloc(reinterpret_cast<void**>(&gpu), 4 * kBytes));
  require(cudaMemcpyAsync(gpu, host.data(), 2 * kBytes, cudaMemcpyHostToDevice, stream));
  context.set_stream(stream);
  compute(context, gpu, Device::CUDA);
  require(
      cudaMemcpyAsync(from_gpu.data(), gpu + 3 * kCount, kBytes, cudaMemcpyDeviceToHost, stream));
  require(cudaStreamSynchronize(stream));

  size_t agreeing = 0;
  for (size_t i = 0; i < kCount; ++i) {
    agreeing += std::fabs(from_gpu[i] - host[3 * kCount + i]) < 1e-5f;
  }
  std::printf("%zu of %zu values agree\n", agreeing, kCount);

  // Nothing is ever copied between devices for you.
  Tensor out = Tensor(gpu, kSizes).on(Device::CUDA);
  my_ops::my::center_out(context, Tensor(host.data(), kSizes), out);
  std::printf("with x on the CPU: %s\n", to_string(context.failure_state()));

  require(cudaFree(gpu));
  require(cudaStreamDestroy(stream));
  return agreeing == kCount ? 0 : 1;
}
