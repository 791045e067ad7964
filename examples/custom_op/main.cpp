// Runs the exported model in ExecuTorch's runtime.
#include <device_ops/registry.h>
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: run_model MODEL.pte\n");
    return 2;
  }
  if (device_ops::register_kernels() != executorch::runtime::Error::Ok) return 1;

  float x[] = {1, 7, -3, 3};
  executorch::extension::Module model(argv[1]);
  const auto outputs = model.forward(executorch::extension::from_blob(x, {2, 2}));
  if (!outputs.ok()) {
    std::fprintf(stderr, "the model failed: 0x%x\n", static_cast<unsigned>(outputs.error()));
    return 1;
  }
  const float* y = outputs->front().toTensor().const_data_ptr<float>();
  std::printf("%.3f %.3f %.3f %.3f\n", y[0], y[1], y[2], y[3]);
}
