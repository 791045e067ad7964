// Makes the calls that deploy/protocol.py asks for, and times the last. That file has the format.
#include "harness.h"

#include <cstring>

#include "device.h"
#include "system.h"

namespace {

enum Mode : int64_t { kPlain, kProfile, kTrace };

bool is_tracing;
int64_t* step_times;
size_t step_count;
int64_t step_start;

template <typename T>
T* allocate(size_t count) {
  return static_cast<T*>(machine::take_memory(count * sizeof(T)));
}

int64_t take_number() {
  int64_t number;
  machine::receive(&number, sizeof number);
  return number;
}

size_t take_size() { return static_cast<size_t>(take_number()); }

// `spare` zeros follow: one ends a text, and an output has nothing else.
char* take_bytes(size_t spare = 1) {
  const size_t size = take_size();
  char* const bytes = allocate<char>(size + spare);
  machine::receive(bytes, size);
  return bytes;
}

void put_bytes(const void* bytes, size_t size) {
  put_number(static_cast<int64_t>(size));
  machine::send(bytes, size);
}

void put_data(const void* data, size_t size) {
  if constexpr (device::kExists) data = device::fetch(data, size);
  put_bytes(data, size);
}

edgekern_value take_value(bool is_output) {
  edgekern_value value{};
  value.tag = static_cast<edgekern_tag>(take_number());
  if (value.tag != EDGEKERN_TAG_TENSOR) {
    value.as.integer = take_number();
    return value;
  }
  edgekern_tensor& tensor = *(value.as.tensor = allocate<edgekern_tensor>(1));
  tensor.dtype = static_cast<edgekern_dtype>(take_number());
  tensor.dim = static_cast<int32_t>(take_number());
  tensor.sizes = reinterpret_cast<int32_t*>(take_bytes());
  tensor.dim_order = reinterpret_cast<uint8_t*>(take_bytes());
  tensor.capacity = is_output ? take_size() : 0;
  tensor.data = take_bytes(tensor.capacity);
  return value;
}

struct Values {
  explicit Values(bool are_outputs) : count(take_size()), items(allocate<edgekern_value>(count)) {
    for (size_t i = 0; i < count; ++i) items[i] = take_value(are_outputs);
  }

  size_t count;
  edgekern_value* items;
};

struct Call {
  char* method = take_bytes();
  Values inputs{false}, outputs{true};
};

void put_value(const edgekern_value& value) {
  if (value.tag == EDGEKERN_TAG_TENSOR) {
    const edgekern_tensor& tensor = *value.as.tensor;
    put_bytes(tensor.sizes, static_cast<size_t>(tensor.dim) * sizeof(int32_t));
    put_data(tensor.data, tensor.capacity);
  } else if (value.tag == EDGEKERN_TAG_STRING) {
    put_bytes(value.as.list.items, value.as.list.size);
  } else {
    put_number(value.tag == EDGEKERN_TAG_BOOL ? value.as.boolean : value.as.integer);
  }
}

// As NaN, so that a read of what was never written shows.
void* take_arena(size_t bytes) {
  if constexpr (device::kExists) return device::take_memory(bytes);
  return memset(allocate<char>(bytes), 0xff, bytes);
}

// Gives the time that it took, until the outputs were ready.
int64_t make(const Model& model, const Call& call) {
  if constexpr (device::kExists) {
    if (step_times) device::start_steps(step_count);
  }
  const int64_t start = step_start = machine::now();
  const edgekern_status status = model.call(call.method, call.inputs.items, call.inputs.count,
                                            call.outputs.items, call.outputs.count);
  const int64_t end = machine::now();
  if (status.error != EDGEKERN_OK) machine::finish();
  if constexpr (device::kExists) {
    if (step_times) return device::finish_steps(step_times);
  }
  return end - start;
}

// With a negative count, the machine says how long to go on.
void measure(const Model& model, const Call& call, int64_t repeat, size_t profiled_steps) {
  for (int64_t spent = 0, runs = 0; spent < machine::kWarmUp && runs != repeat; ++runs) {
    spent += make(model, call);
  }
  if (profiled_steps) step_times = allocate<int64_t>(step_count = profiled_steps);
  for (int64_t spent = 0, runs = 0; repeat < 0 ? spent <= machine::kMeasuring : runs < repeat;
       ++runs) {
    const int64_t time = make(model, call);
    spent += time + 1;
    put_number(kTime);
    put_number(time);
    if (!step_times) continue;
    put_number(kStepTime);
    put_bytes(step_times, profiled_steps * sizeof *step_times);
    memset(step_times, 0, profiled_steps * sizeof *step_times);
  }
}

}  // namespace

extern "C" void edgekern_platform_log(const char* where, const edgekern_status* status) {
  put_number(kFailure);
  const char* const texts[] = {where, edgekern_error_name(status->error), status->message};
  for (const char* text : texts) {
    size_t length = 0;
    while (text[length]) ++length;
    put_bytes(text, length);
  }
}

extern "C" void edgekern_observe_step(int step) {
  if (!step_times) return;
  if constexpr (device::kExists) return device::end_step(step);
  const int64_t time = machine::now();
  step_times[step] += time - step_start;
  step_start = time;
}

extern "C" void edgekern_observe_tensor(int number, const void* data, size_t bytes,
                                        const int32_t* sizes, size_t dim) {
  if (!is_tracing) return;
  put_number(kTensor);
  put_number(number);
  put_bytes(sizes, dim * sizeof *sizes);
  put_data(data, bytes);
}

void run_harness() {
  const Model model = the_model();
  const size_t threads = take_size(), arena_bytes = take_size(), steps = take_size();
  const int64_t mode = take_number(), repeat = take_number();

  edgekern_resources lent = machine::threads(threads);
  if constexpr (device::kExists) lent.stream = device::stream();
  void* const arena = take_arena(arena_bytes);
  if (model.init(arena, arena_bytes, &lent).error != EDGEKERN_OK) machine::finish();

  for (int64_t left = take_number(); left > 0; --left) {
    const Call call;
    if constexpr (device::kExists) {
      device::lend(call.inputs.items, call.inputs.count, call.outputs.items, call.outputs.count);
    }
    is_tracing = mode == kTrace;
    machine::watch_stack();
    make(model, call);
    machine::report_stack();
    is_tracing = false;
    put_number(kOutputs);
    for (size_t i = 0; i < call.outputs.count; ++i) put_value(call.outputs.items[i]);
    if (left == 1 && repeat != 0) measure(model, call, repeat, mode == kProfile ? steps : 0);
    machine::give_back_from(call.method);
  }
  machine::finish();
}
