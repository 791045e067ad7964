#include "support.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "cpu/isa.h"

namespace support {
namespace {

using edgekern::cpu::Isa;

constexpr char kUntouched = '\xff';  // Four of these are a NaN.

size_t parallel_tasks = 0;

struct Task {
  edgekern_task run;
  void* state;
  size_t index;
  pthread_t thread;
};

void run_on_threads(void*, size_t count, edgekern_task run, void* state) {
  std::vector<Task> tasks(count);
  for (size_t index = 0; index < count; ++index) {
    tasks[index] = {run, state, index, {}};
    const auto start = [](void* pointer) -> void* {
      const auto* task = static_cast<Task*>(pointer);
      task->run(task->state, task->index);
      return nullptr;
    };
    if (pthread_create(&tasks[index].thread, nullptr, start, &tasks[index]) != 0) std::abort();
  }
  for (const Task& task : tasks) pthread_join(task.thread, nullptr);
  parallel_tasks += count;
}

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

// Where each element lies in memory, in row-major order.
Ints offsets_of(const Ints& sizes, const std::vector<edgekern::DimOrderType>& order) {
  Ints strides(sizes.size());
  int64_t stride = 1;
  for (size_t i = sizes.size(); i-- > 0; stride *= sizes[order[i]]) strides[order[i]] = stride;
  Ints offsets{0};
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    Ints longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < sizes[dim]; ++i) longer.push_back(offset + i * strides[dim]);
    }
    offsets.swap(longer);
  }
  return offsets;
}

}  // namespace

int64_t product(const Ints& sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return count;
}

Ints unravel(int64_t flat, const Ints& sizes) {
  Ints index(sizes.size());
  for (size_t dim = sizes.size(); dim-- > 0; flat /= sizes[dim]) index[dim] = flat % sizes[dim];
  return index;
}

int64_t ravel(const Ints& index, const Ints& sizes) {
  int64_t flat = 0;
  for (size_t dim = 0; dim < sizes.size(); ++dim) flat = flat * sizes[dim] + index[dim];
  return flat;
}

int64_t random_int(int64_t low, int64_t high) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return low + static_cast<int64_t>((state >> 33) % static_cast<uint64_t>(high - low + 1));
}

Values random_values(int64_t count, double low, double high) {
  Values values(count);
  for (double& value : values) {
    value = static_cast<float>(low + (high - low) * random_int(0, 1 << 24) / (1 << 24));
  }
  return values;
}

Ints random_order(size_t rank) {
  Ints order;
  for (size_t dim = 0; dim < rank; ++dim) order.insert(order.begin() + random_int(0, dim), dim);
  return order;
}

Ints channels_last(size_t rank) {
  Ints order{0};
  for (size_t dim = 2; dim < rank; ++dim) order.push_back(dim);
  order.push_back(1);
  return order;
}

Fenced::Fenced(size_t bytes) : bytes_(bytes) {
  const size_t page = page_size(), usable = (bytes / page + 1) * page;
  mapped_ = usable + 2 * page;
  mapping_ = static_cast<char*>(mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0));
  if (mapping_ == MAP_FAILED || mprotect(mapping_ + page, usable, PROT_READ | PROT_WRITE) != 0) {
    std::abort();
  }
  std::memset(mapping_ + page, kUntouched, usable);
  data_ = mapping_ + page + (random_int(0, 3) > 0 ? usable - bytes : 0);
}

Fenced::~Fenced() {
  const char* const end = mapping_ + mapped_ - page_size();
  bool intact = true;
  for (const char* byte = mapping_ + page_size(); byte < data_; ++byte) {
    intact &= *byte == kUntouched;
  }
  for (const char* byte = data_ + bytes_; byte < end; ++byte) intact &= *byte == kUntouched;
  if (!intact) CHECK(!"a kernel wrote outside its memory");
  munmap(mapping_, mapped_);
}

Array::Array(const Ints& sizes, const Ints& order, const Values& values)
    : sizes_(sizes.begin(), sizes.end()), memory_(sizeof(float) * product(sizes)) {
  for (size_t i = 0; i < sizes.size(); ++i) order_.push_back(order.empty() ? i : order[i]);
  offsets_ = offsets_of(sizes, order_);
  auto* const data = offsets_.empty() ? nullptr : reinterpret_cast<float*>(memory_.data());
  for (size_t i = 0; i < values.size(); ++i) data[offsets_[i]] = static_cast<float>(values[i]);
  tensor_ = edgekern::Tensor(data, {sizes_.data(), sizes_.size()}, order_.data());
}

Array& Array::unshaped() {
  edgekern_tensor raw = tensor_.raw();
  raw.capacity = sizeof(float) * offsets_.size() + 1;
  tensor_ = edgekern::Tensor(raw);
  for (edgekern::SizesType& size : sizes_) size = 1;
  std::memset(memory_.data(), kUntouched, sizeof(float) * offsets_.size());
  return *this;
}

Values Array::values() const {
  Values values(offsets_.size());
  const float* const data = tensor_.const_data_ptr<float>();
  for (size_t i = 0; i < values.size(); ++i) values[i] = data[offsets_[i]];
  return values;
}

bool close(const Values& actual, const Values& expected, double tolerance) {
  if (actual.size() != expected.size()) return false;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double a = actual[i], e = expected[i];
    if (a == e || (a != a && e != e)) continue;
    if (__builtin_isfinite(e) && __builtin_fabs(a - e) <= tolerance * (1 + __builtin_fabs(e))) {
      continue;
    }
    std::fprintf(stderr, "element %zu is %.9g, not %.9g\n", i, a, e);
    return false;
  }
  return true;
}

void for_each_isa(const std::function<void()>& test) {
  for (const Isa isa : {Isa::generic, Isa::avx2, Isa::avx512, Isa::neon}) {
    if (edgekern::cpu::use_isa(isa)) test();
  }
}

bool in_every_setting(const std::function<bool(edgekern::KernelContext&)>& test) {
  static const Fenced ample(1 << 20), little(12004);
  const edgekern::Resources settings[] = {
      {ample.data(), 1 << 20, nullptr, nullptr, nullptr, nullptr, 0, nullptr},
      {ample.data(), 1 << 20, nullptr, nullptr, run_on_threads, nullptr, 3, nullptr},
      {little.data(), 12004, nullptr, nullptr, nullptr, nullptr, 0, nullptr},
      {nullptr, 0, nullptr, nullptr, run_on_threads, nullptr, 2, nullptr}};
  bool all_right = true;
  for_each_isa([&] {
    for (const edgekern::Resources& resources : settings) {
      edgekern::KernelContext context(resources);
      if (test(context) && context.ok()) continue;
      std::fprintf(stderr, "wrong on %s with %zu threads and %zu bytes of scratch. %s\n",
                   to_string(edgekern::cpu::active_isa()), context.num_threads(),
                   resources.scratch_size, context.message());
      all_right = false;
    }
  });
  return all_right;
}

size_t tasks_run_in_parallel() { return parallel_tasks; }

bool refuses(edgekern::Error error, Array& out,
             const std::function<void(edgekern::KernelContext&)>& call) {
  edgekern::KernelContext context;
  call(context);
  const Values values = out.values();
  return context.failure_state() == error &&
         close(values, Values(values.size(), __builtin_nan("")));
}

Values activated(Values values, std::string_view activation) {
  for (double& x : values) {
    if (activation == "relu" || activation == "relu6") x = x < 0 ? 0 : x;
    if (activation == "relu6") x = x > 6 ? 6 : x;
    if (activation == "gelu") x = x * __builtin_erfc(-x / __builtin_sqrt(2)) / 2;
    if (activation == "sigmoid") x = 1 / (1 + __builtin_exp(-x));
    if (activation == "silu") x = x / (1 + __builtin_exp(-x));
    if (activation == "tanh") x = __builtin_tanh(x);
  }
  return values;
}

}  // namespace support
