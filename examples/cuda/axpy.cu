#include <edgekern/cuda.h>
#include <my_ops/kernels.h>

using namespace edgekern;

namespace {

constexpr int kThreads = 256;

__global__ void axpy(const float* x, const float* y, float a, float* out, int64_t n) {
  const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (i < n) out[i] = a * x[i] + y[i];
}

}  // namespace

// This runs on the host. It queues the work on the caller's stream, and does not wait for it.
Tensor& my::native::axpy_cuda(KernelContext& context, const Tensor& x, const Tensor& y, double a,
                              Tensor& out) {
  EDGEKERN_CHECK(context, y.sizes() == x.sizes(), InvalidArgument, out,
                 "y must have the shape of x");
  EDGEKERN_CHECK(context, resize_tensor(out, x.sizes()) == Error::Ok, InvalidArgument, out,
                 "out cannot take the shape of x");
  const int64_t n = x.numel();
  if (n == 0) return out;
  const auto blocks = static_cast<unsigned>((n + kThreads - 1) / kThreads);
  axpy<<<blocks, kThreads, 0, cuda_stream(context)>>>(
      x.const_data_ptr<float>(), y.const_data_ptr<float>(), static_cast<float>(a),
      out.mutable_data_ptr<float>(), n);
  EDGEKERN_CUDA_CHECK(context, cudaGetLastError(), out);
  return out;
}
