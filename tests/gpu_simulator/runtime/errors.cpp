// Error codes, planted failures, and the tests' controls.
#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "../interpreter/races.h"
#include "runtime.h"

namespace sim {
namespace {

struct Planted {
  int code, after;
};

std::map<std::string, Planted> planted_by_environment() {
  char function[100];
  Planted failure;
  const char* text = getenv("GPU_SIMULATOR_FAIL");
  if (!text || sscanf(text, "%99s %d %d", function, &failure.code, &failure.after) != 3) return {};
  return {{function, failure}};
}

// Never destroyed, since programs call the runtime from their own destructors.
auto& lock = *new std::recursive_mutex;
auto& planted = *new std::map<std::string, Planted>(planted_by_environment());
auto& device_fault = *new Fault{};
auto& last_message = *new std::string;
thread_local cudaError_t last_error = cudaSuccess;

// The real runtime needs no driver for these, so its words are the ones that tests see.
const char* ask_real_runtime(const char* function, cudaError_t code) {
  static void* const real = dlopen(REAL_RUNTIME, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  return reinterpret_cast<const char* (*)(cudaError_t)>(dlsym(real, function))(code);
}

}  // namespace

int planted_failure(const char* function) {
  const auto found = planted.find(function);
  if (found == planted.end() || found->second.after-- > 0) return 0;
  return planted.extract(found).mapped().code;
}

void remember_message(const char* function, const std::string& message) {
  last_message = message;
  fprintf(stderr, "GPU simulator: %s: %s\n", function, message.c_str());
}

cudaError_t enter(const char* function, const Action& body) {
  const std::lock_guard guard(lock);
  if (device_fault.code) return last_error = device_fault.code;
  if (const int code = planted_failure(function)) {
    last_message = "a test planted this failure";
    return last_error = cudaError_t(code);
  }
  try {
    body();
    return cudaSuccess;
  } catch (const Fault& fault) {
    if (fault.code == cudaErrorNotReady) return fault.code;
    remember_message(function, fault.message);
    return last_error = fault.code;
  }
}

void break_device(const Fault& fault) { throw device_fault = fault; }

}  // namespace sim

using namespace sim;

extern "C" {

cudaError_t cudaPeekAtLastError() { return device_fault.code ? device_fault.code : last_error; }

cudaError_t cudaGetLastError() {
  const cudaError_t code = cudaPeekAtLastError();
  last_error = cudaSuccess;
  return code;
}

const char* cudaGetErrorName(cudaError_t code) { return ask_real_runtime(__func__, code); }
const char* cudaGetErrorString(cudaError_t code) { return ask_real_runtime(__func__, code); }

const char* simulator_message() { return last_message.c_str(); }

void simulator_fail(const char* function, int code, int after) {
  planted[function] = {code, after};
}

void simulator_allow_global_races() { checking_global_races = false; }

void simulator_reset() {
  forget_work();
  planted.clear();
  device_fault = {};
  last_error = cudaSuccess;
  last_message.clear();
  checking_global_races = true;
}

void simulator_start_counting() {
  counters = {};
  counting = true;
}

void simulator_stop_counting(Counters* result) {
  *result = counters;
  counting = false;
}
}
