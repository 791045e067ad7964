// Runs a built-in SIMD kernel and one of our own through a generated registry, in both image
// layouts, and checks the results against plain loops.
#include <demo_ops/functions.h>
#include <demo_ops/registry.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <vector>

using edgekern::Error;
using edgekern::Tensor;

namespace {

constexpr int kChannels = 32, kSide = 56, kOutSide = kSide - 2;
constexpr edgekern::SizesType kImageSizes[] = {1, kChannels, kSide, kSide};
constexpr edgekern::SizesType kWeightSizes[] = {kChannels, kChannels, 3, 3};
constexpr edgekern::SizesType kFeatureSizes[] = {1, kChannels, kOutSide, kOutSide};
constexpr edgekern::SizesType kMeanSizes[] = {1, kChannels};

alignas(64) char scratch[4 << 20];

std::vector<float> wave(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = std::sin(0.37f * static_cast<float>(i));
  return values;
}

// The mean of relu(convolution) over one output channel.
double plain_loops(const std::vector<float>& image, const std::vector<float>& weight, int channel) {
  double total = 0;
  for (int pixel = 0; pixel < kOutSide * kOutSide; ++pixel) {
    double sum = 0;
    for (int tap = 0; tap < kChannels * 9; ++tap) {
      const int y = pixel / kOutSide + tap % 9 / 3, x = pixel % kOutSide + tap % 3;
      sum += image[(tap / 9 * kSide + y) * kSide + x] * weight[channel * kChannels * 9 + tap];
    }
    total += std::max(sum, 0.0);
  }
  return total / (kOutSide * kOutSide);
}

bool run(const char* layout, const edgekern::DimOrderType* order) {
  const std::vector<float> image = wave(kChannels * kSide * kSide);
  const std::vector<float> weight = wave(kChannels * kChannels * 9);
  std::vector<float> feature_data(kChannels * kOutSide * kOutSide), mean_data(kChannels);
  Tensor features(feature_data.data(), kFeatureSizes, order), means(mean_data.data(), kMeanSizes);
  const int64_t ones[] = {1, 1}, zeros[] = {0, 0};
  edgekern::KernelContext context(scratch, sizeof scratch);

  // By name, as a runtime would call it.
  const auto start = std::chrono::steady_clock::now();
  demo_ops::kernels().call(context, "edgekern::convolution_act.out",
                           Tensor(image.data(), kImageSizes), Tensor(weight.data(), kWeightSizes),
                           std::nullopt, ones, zeros, ones, false, zeros, 1, "relu", features);
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;

  // As a typed call, which picks the kernel for the layout just the same.
  demo_ops::demo::channel_mean_out(context, features, means);

  double worst = 0;
  for (int c = 0; c < kChannels; ++c) {
    worst = std::max(worst, std::abs(mean_data[c] / plain_loops(image, weight, c) - 1));
  }
  const bool is_right = context.ok() && worst < 1e-4;
  std::printf("%-14s convolution + relu in %.2f ms; relative error %.1e: %s\n", layout,
              took.count(), worst, is_right ? "ok" : "WRONG");
  return is_right;
}

// A call without a kernel is refused with its cause, before anything runs.
bool refuses_half() {
  edgekern::Half image[kChannels * kSide * kSide] = {}, means[kChannels] = {};
  const Tensor in(image, kImageSizes), out(means, kMeanSizes);
  const edgekern::Value args[] = {box(in), box(out)};
  const Error error = demo_ops::kernels().find("demo::channel_mean.out").accepts(args, 2);
  std::printf("%-14s refused, as ops.yaml says: %s\n", "Half", to_string(error));
  return error == Error::DtypeUnsupported;
}

}  // namespace

int main() {
  const edgekern::Registry registry = demo_ops::kernels();
  std::printf("The registry has %zu operators:\n", registry.size());
  for (size_t i = 0; i < registry.size(); ++i) std::printf("  %s\n", registry.name(i));

  const bool planar = run("contiguous", nullptr);
  const bool interleaved = run("channels-last", edgekern::kChannelsLast);
  return planar && interleaved && refuses_half() ? 0 : 1;
}
