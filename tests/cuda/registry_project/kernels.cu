#include <edgekern/cuda.h>
#include <user_ops/kernels.h>

#include <cstring>

using namespace edgekern;

namespace gpu_test::native {

Tensor& mark_cpu(KernelContext&, TensorList, const std::optional<Tensor>&, Tensor& out) {
  std::memset(out.mutable_data_ptr(), 1, out.nbytes());
  return out;
}

Tensor& mark_cuda(KernelContext& context, TensorList, const std::optional<Tensor>&, Tensor& out) {
  cuda_check(context,
             cudaMemsetAsync(out.mutable_data_ptr(), 2, out.nbytes(), cuda_stream(context)));
  return out;
}

int64_t stream(KernelContext& context) { return reinterpret_cast<int64_t>(context.stream()); }

Tensor same(KernelContext&, const Tensor& x) { return x; }

}  // namespace gpu_test::native
