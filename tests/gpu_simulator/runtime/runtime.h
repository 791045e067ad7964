// What the parts of the stand-in runtime share.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

#include "../interpreter/memory.h"

namespace sim {

// A Jetson AGX Orin.
constexpr int kArchitecture = 87;
constexpr int kDefaultSharedLimit = 48 * 1024;
constexpr int kOptInSharedLimit = 163 * 1024;
constexpr int kMultiprocessors = 16;
constexpr int kThreadsPerMultiprocessor = 1536;

using Action = std::function<void()>;

// Runs the body of a runtime function, and turns its Fault into the result.
cudaError_t enter(const char* function, const Action& body);
// The code that a test has planted for this call, or 0.
int planted_failure(const char* function);
void remember_message(const char* function, const std::string& message);
// After a fault on the device every call fails, as on a card.
[[noreturn]] void break_device(const Fault& fault);

// Puts work in a stream, or in the graph that it is capturing. Nothing runs until it must.
void enqueue(cudaStream_t stream, Action action);
bool is_capturing(cudaStream_t stream);
void synchronize(cudaStream_t stream);
void synchronize_device();
// For the calls that a capture in progress forbids.
void refuse_during_capture();
void forget_work();

// The PTX in a fat binary that suits this device. Plain text stands for itself.
std::string ptx_in(const void* image);

inline u64 address_of(const void* pointer) { return reinterpret_cast<u64>(pointer); }

}  // namespace sim

#define RUNTIME_CALL(...) return sim::enter(__func__, [&] { __VA_ARGS__; })
