// convolution and convolution_act, on every engine.
#include "cpu/ops/convolution.cpp"
#include "cpu/ops/convolution_act.cpp"
#include "support.h"

namespace {

using namespace edgekern;
using namespace edgekern::native;
using namespace support;

struct Case {
  // The channels are those of one group.
  int64_t batch, groups, in_channels, out_channels;
  Ints image, kernel, stride, padding, dilation;
  bool transposed = false;
  Ints output_padding = Ints(image.size());

  Ints output_image() const {
    Ints sizes;
    for (size_t i = 0; i < image.size(); ++i) {
      const int64_t reach = (kernel[i] - 1) * dilation[i] + 1, border = 2 * padding[i];
      sizes.push_back(transposed ? (image[i] - 1) * stride[i] + reach + output_padding[i] - border
                                 : (image[i] + border - reach + stride[i]) / stride[i]);
    }
    return sizes;
  }
};

Ints joined(Ints head, const Ints& tail) {
  for (const int64_t size : tail) head.push_back(size);
  return head;
}

struct Link {
  int64_t input, tap, output;
};

// Every input position and tap, with the output position that their product goes to.
std::vector<Link> links_of(const Case& c) {
  const Ints output = c.output_image();
  const Ints &sparse = c.transposed ? c.image : output, &dense = c.transposed ? output : c.image;
  std::vector<Link> links{{0, 0, 0}};
  for (size_t i = 0; i < output.size(); ++i) {
    std::vector<Link> longer;
    for (const Link& link : links) {
      for (int64_t n = 0; n < sparse[i] * c.kernel[i]; ++n) {
        const int64_t p = n / c.kernel[i], tap = n % c.kernel[i];
        const int64_t q = p * c.stride[i] - c.padding[i] + tap * c.dilation[i];
        if (q < 0 || q >= dense[i]) continue;
        longer.push_back({link.input * c.image[i] + (c.transposed ? p : q),
                          link.tap * c.kernel[i] + tap,
                          link.output * output[i] + (c.transposed ? q : p)});
      }
    }
    links.swap(longer);
  }
  return links;
}

Values reference(const Case& c, const Values& x, const Values& w, const Values& bias) {
  const int64_t inputs = product(c.image), taps = product(c.kernel);
  const int64_t outputs = product(c.output_image()), channels = c.groups * c.out_channels;
  const std::vector<Link> links = links_of(c);
  const Link* const end = links.data() + links.size();
  Values y;
  for (int64_t plane = 0; plane < c.batch * channels; ++plane) {
    const int64_t o = plane % c.out_channels, group = plane % channels / c.out_channels;
    y.resize(y.size() + outputs, bias.empty() ? 0 : bias[plane % channels]);
    for (int64_t i = 0; i < c.in_channels; ++i) {
      const int64_t filter = c.transposed ? (group * c.in_channels + i) * c.out_channels + o
                                          : (group * c.out_channels + o) * c.in_channels + i;
      const double* const in = &x[(plane / c.out_channels * c.in_channels + i) * inputs];
      const double* const weights = &w[filter * taps];
      double* const out = &y[plane * outputs];
      for (const Link* link = links.data(); link != end; ++link) {
        out[link->output] += in[link->input] * weights[link->tap];
      }
    }
  }
  return y;
}

enum class Layouts { Contiguous, ChannelsLast, Mixed, Any };

Ints order_for(Layouts layouts, size_t rank) {
  if (layouts == Layouts::Any && random_int(0, 1)) return random_order(rank);
  const bool last = layouts >= Layouts::Mixed ? random_int(0, 1) : layouts == Layouts::ChannelsLast;
  return last ? channels_last(rank) : Ints{};
}

void test_case(const Case& c, Layouts layouts, bool with_nan = false) {
  const int64_t in_channels = c.groups * c.in_channels, out_channels = c.groups * c.out_channels;
  const Ints in_sizes = joined({c.batch, in_channels}, c.image);
  const Ints out_sizes = joined({c.batch, out_channels}, c.output_image());
  const Ints weight_sizes =
      joined(c.transposed ? Ints{in_channels, c.out_channels} : Ints{out_channels, c.in_channels},
             c.kernel);
  Values x = random_values(product(in_sizes), -3, 3);
  if (with_nan) x[product(c.image) - 1] = x[x.size() / 2] = __builtin_nan("");
  const Values w = random_values(product(weight_sizes));
  const Values b = random_values(random_int(0, 3) ? out_channels : 0);
  const char* const activation = random_int(0, 1) ? kActivations[random_int(0, 6)] : nullptr;
  const Values expected = activated(reference(c, x, w, b), activation ? activation : "none");

  const size_t rank = in_sizes.size();
  Array input(in_sizes, order_for(layouts, rank), x), out(out_sizes, order_for(layouts, rank));
  Array weight(weight_sizes, order_for(layouts, rank), w), biases({out_channels}, {}, b);
  const auto bias = b.empty() ? std::nullopt : std::optional(biases.tensor());
  const bool right = in_every_setting([&](KernelContext& context) {
    if (activation) {
      convolution_act_out(context, input, weight, bias, list(c.stride), list(c.padding),
                          list(c.dilation), c.transposed, list(c.output_padding), c.groups,
                          activation, out.unshaped());
    } else {
      convolution_out(context, input, weight, bias, list(c.stride), list(c.padding),
                      list(c.dilation), c.transposed, list(c.output_padding), c.groups,
                      out.unshaped());
    }
    return out.sizes() == out_sizes && close(out.values(), expected, 5e-5);
  });
  if (CHECK(right)) return;
  for (const Ints& part : {in_sizes, weight_sizes, c.stride, c.padding, c.dilation}) {
    for (const int64_t value : part) std::fprintf(stderr, "%d ", static_cast<int>(value));
    std::fprintf(stderr, "| ");
  }
  std::fprintf(stderr, "transposed %d, layouts %d\n", c.transposed, static_cast<int>(layouts));
}

Case random_case() {
  const int64_t axes = random_int(1, 3), kind = random_int(0, 4);
  const bool depthwise = kind == 0, pointwise = kind == 1;
  Case c{
      random_int(1, 2), random_int(1, 3), random_int(1, 5), random_int(1, 8), {}, {}, {}, {}, {}};
  if (depthwise) c.groups = random_int(2, 19), c.in_channels = 1, c.out_channels = random_int(1, 2);
  c.transposed = kind == 2;
  for (int64_t i = 0; i < axes; ++i) {
    c.image.push_back(random_int(1, axes == 1 ? 70 : axes == 2 ? 12 : 4));
    c.kernel.push_back(pointwise ? 1 : random_int(1, 4));
    c.stride.push_back(random_int(0, 2) ? 1 : random_int(2, 3));
    c.padding.push_back(random_int(0, 2) ? c.kernel[i] / 2 : random_int(0, 3));
    c.dilation.push_back(random_int(0, 3) ? 1 : 2);
    c.output_padding.push_back(c.transposed ? random_int(0, c.stride[i] - 1) : 0);
  }
  for (const int64_t size : c.output_image()) {
    if (size < 1) return random_case();
  }
  return c;
}

Case square(int64_t groups, int64_t in, int64_t out, int64_t size, int64_t kernel, int64_t stride) {
  const int64_t pad = kernel / 2;
  return {1, groups, in, out, {size, size}, {kernel, kernel}, {stride, stride}, {pad, pad}, {1, 1}};
}

void test_shapes() {
  for (int i = 0; i < 240; ++i) test_case(random_case(), static_cast<Layouts>(i % 4));

  for (const Layouts layouts : {Layouts::Contiguous, Layouts::ChannelsLast}) {
    // Several blocks of patches, and enough work for threads.
    for (const Case& c : {square(1, 59, 13, 18, 3, 1), square(1, 270, 19, 15, 1, 1),
                          square(203, 1, 1, 9, 3, 1), square(17, 1, 1, 61, 3, 2)}) {
      const size_t tasks = tasks_run_in_parallel();
      test_case(c, layouts);
      CHECK(tasks_run_in_parallel() > tasks);
    }
    test_case(square(1, 3, 7, 37, 7, 2), layouts);
    // A NaN reaches the windows that hold it, and none that are only near it in memory.
    test_case(square(1, 2, 7, 9, 3, 1), layouts, true);
    test_case(square(9, 1, 1, 9, 3, 1), layouts, true);
    test_case(square(9, 1, 1, 20, 3, 2), layouts, true);
  }
  test_case({0, 2, 3, 4, {5}, {3}, {1}, {0}, {1}}, Layouts::Any);
  // One window lies far outside the input, and the other far inside the padding.
  test_case({1, 2, 1, 1, {2, 3}, {1, 2}, {1 << 30, 1}, {(1 << 30) - 2, 0}, {1, 1}}, Layouts::Mixed);
}

struct Call {
  Ints input{1, 4, 5, 5}, weight{6, 2, 3, 3}, bias{6}, out{1, 6, 3, 3};
  Ints stride{1}, padding{0}, dilation{1}, output_padding{0};
  bool transposed = false;
  int64_t groups = 2;

  bool fails_with(Error error) const {
    Array x(input), w(weight), b(bias), y(out);
    return refuses(error, y, [&](KernelContext& context) {
      convolution_out(context, x, w, b.tensor(), list(stride), list(padding), list(dilation),
                      transposed, list(output_padding), groups, y);
    });
  }
};

template <typename Field>
bool refused_with(Field Call::* field, const Field& value, Call call = {}) {
  call.*field = value;
  return call.fails_with(Error::InvalidArgument);
}

void test_refusals() {
  CHECK(Call{}.fails_with(Error::Ok));
  for (const Ints& input : {Ints{4, 5}, {4, 5, 5}, {1, 3, 5, 5}, {1, 4, 2, 5}, {1, 4, 0, 5}}) {
    CHECK(refused_with(&Call::input, input));
  }
  for (const Ints& weight : {Ints{}, {6, 2, 3}, {5, 2, 3, 3}, {0, 2, 3, 3}, {6, 2, 0, 3}}) {
    CHECK(refused_with(&Call::weight, weight));
  }
  for (const Ints& bias : {Ints{}, {5}, {1, 6}}) CHECK(refused_with(&Call::bias, bias));
  for (const Ints& out : {Ints{1, 6, 3, 2}, {6, 3, 3}}) CHECK(refused_with(&Call::out, out));
  for (const Ints& bad : {Ints{}, {-1}, {1, 1, 1}, {INT64_MAX}, {1, INT64_MIN}}) {
    CHECK(refused_with(&Call::stride, bad) && refused_with(&Call::padding, bad) &&
          refused_with(&Call::dilation, bad));
  }
  CHECK(refused_with(&Call::stride, {0}) && refused_with(&Call::dilation, {0}));
  CHECK(refused_with(&Call::padding, {INT32_MAX}) && refused_with(&Call::dilation, {INT32_MAX}));
  for (const int64_t groups : Ints{0, -2, 1, 4, INT64_MAX}) {
    CHECK(refused_with(&Call::groups, groups));
  }

  Call transposed{{1, 4, 5, 5}, {4, 3, 3, 3}, {6}, {1, 6, 7, 7}};
  transposed.transposed = true;
  CHECK(transposed.fails_with(Error::Ok));
  CHECK(refused_with(&Call::padding, {4}, transposed));
  CHECK(refused_with(&Call::stride, {INT32_MAX}, transposed));
  transposed.out = {1, 6, 8, 8};
  CHECK(refused_with(&Call::output_padding, {1}, transposed));
}

}  // namespace

int main() {
  test_shapes();
  test_refusals();
  return check::finish();
}
