// The kernels and variables that nvcc's code registers, and launches.
#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>

#include "../interpreter/module.h"
#include "runtime.h"

struct CUlib_st {
  const void* image;
  std::shared_ptr<sim::Module> loaded;

  const std::shared_ptr<sim::Module>& module() {
    if (!loaded) loaded = std::make_shared<sim::Module>(sim::ptx_in(image));
    return loaded;
  }
};

// A kernel or a variable.
struct CUkern_st {
  cudaLibrary_t library;
  std::string name;
  int dynamic_shared_limit = -1;

  const sim::Kernel& kernel() const { return library->module()->kernel(name); }
};

namespace sim {
namespace {

// By the address of the host's stand-in, and by their own.
auto& symbols = *new std::map<const void*, cudaKernel_t>;
std::mutex& symbols_lock = *new std::mutex;

struct Configuration {
  dim3 grid, block;
  size_t shared;
  cudaStream_t stream;
};
thread_local std::vector<Configuration> configurations;

cudaKernel_t add_symbol(cudaLibrary_t library, const void* host, const char* name) {
  const std::lock_guard guard(symbols_lock);
  const auto symbol = new CUkern_st{library, name};
  if (host) symbols[host] = symbol;
  return symbols[symbol] = symbol;
}

CUkern_st& symbol_of(const void* key) {
  const std::lock_guard guard(symbols_lock);
  const auto found = symbols.find(key);
  if (found == symbols.end())
    fail(cudaErrorInvalidDeviceFunction, "%p is not a kernel or a variable", key);
  return *found->second;
}

void unload(cudaLibrary_t library) {
  const std::lock_guard guard(symbols_lock);
  std::erase_if(symbols, [&](const auto& entry) { return entry.second->library == library; });
}

int dynamic_shared_limit(const CUkern_st& symbol) {
  if (symbol.dynamic_shared_limit >= 0) return symbol.dynamic_shared_limit;
  return kDefaultSharedLimit - symbol.kernel().shared_bytes;
}

void check_limits(const CUkern_st& symbol, dim3 grid, dim3 block, size_t shared) {
  const Kernel& kernel = symbol.kernel();
  const char* name = kernel.name.c_str();
  const u64 threads = u64{block.x} * block.y * block.z;
  if (!threads || threads > 1024 || block.z > 64 || !grid.x || !grid.y || !grid.z ||
      grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535) {
    fail(cudaErrorInvalidConfiguration,
         "%s cannot have (%u, %u, %u) blocks of (%u, %u, %u) threads", name, grid.x, grid.y, grid.z,
         block.x, block.y, block.z);
  }
  if (threads > kernel.max_threads ||
      (kernel.required_threads && threads != kernel.required_threads)) {
    fail(cudaErrorInvalidValue, "the launch bounds of %s do not allow %lu threads", name, threads);
  }
  if (kernel.shared_bytes > kDefaultSharedLimit || shared > size_t(dynamic_shared_limit(symbol))) {
    fail(cudaErrorInvalidValue, "%s has not opted in to %u + %zu bytes of shared memory", name,
         kernel.shared_bytes, shared);
  }
}

cudaError_t launch(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
                   cudaStream_t stream) {
  return enter("cudaLaunchKernel", [&] {
    const CUkern_st& symbol = symbol_of(function);
    check_limits(symbol, grid, block, shared);
    const Kernel* kernel = &symbol.kernel();
    Launch launch{grid, block, shared, std::vector<char>(kernel->parameter_bytes)};
    for (auto [offset, size] : kernel->parameters)
      memcpy(&launch.parameters[offset], *arguments++, size);
    enqueue(stream,
            [module = symbol.library->module(), kernel, launch] { execute(*kernel, launch); });
  });
}

}  // namespace
}  // namespace sim

using namespace sim;

extern "C" {

cudaLibrary_t __cudaRegisterFatBinary(void* image) { return new CUlib_st{image}; }
void __cudaRegisterFatBinaryEnd(cudaLibrary_t) {}
void __cudaUnregisterFatBinary(cudaLibrary_t library) { unload(library); }
char __cudaInitModule(cudaLibrary_t) { return true; }

void __cudaRegisterFunction(cudaLibrary_t library, const void* host, char*, const char* name) {
  add_symbol(library, host, name);
}

void __cudaRegisterVar(cudaLibrary_t library, const void* host, char*, const char* name) {
  add_symbol(library, host, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configurations.push_back({grid, block, shared, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  const Configuration last = configurations.back();
  configurations.pop_back();
  std::tie(*grid, *block, *shared, *stream) =
      std::tie(last.grid, last.block, last.shared, last.stream);
  return cudaSuccess;
}

// nvcc's code asks once and keeps the answer, so this must work on a broken device too.
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(function));
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared, cudaStream_t stream) {
  return launch(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t stream) {
  return launch(function, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  return launch(function, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes,
                config->stream);
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image, cudaJitOption*, void**,
                                unsigned, cudaLibraryOption*, void**, unsigned) {
  RUNTIME_CALL(*library = new CUlib_st{nullptr, std::make_shared<Module>(ptx_in(image))});
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  RUNTIME_CALL(library->module()->kernel(name); *kernel = add_symbol(library, nullptr, name));
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) { RUNTIME_CALL(unload(library)); }

cudaError_t cudaGetSymbolAddress(void** pointer, const void* host) {
  return enter(__func__, [&] {
    const CUkern_st& symbol = symbol_of(host);
    *pointer = reinterpret_cast<void*>(symbol.library->module()->variables.at(symbol.name).address);
  });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                               cudaMemcpyKind kind) {
  void* address;
  if (const cudaError_t error = cudaGetSymbolAddress(&address, symbol)) return error;
  return cudaMemcpy(static_cast<char*>(address) + offset, from, size, kind);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset,
                                 cudaMemcpyKind kind) {
  void* address;
  if (const cudaError_t error = cudaGetSymbolAddress(&address, symbol)) return error;
  return cudaMemcpy(to, static_cast<char*>(address) + offset, size, kind);
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return enter(__func__, [&] {
    CUkern_st& symbol = symbol_of(function);
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return;
    if (value < 0 || value + symbol.kernel().shared_bytes > kOptInSharedLimit) {
      fail(cudaErrorInvalidValue, "a block cannot have %d bytes of dynamic shared memory", value);
    }
    symbol.dynamic_shared_limit = value;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return enter(__func__, [&] {
    const CUkern_st& symbol = symbol_of(function);
    *attributes = {};
    attributes->sharedSizeBytes = symbol.kernel().shared_bytes;
    attributes->maxThreadsPerBlock = symbol.kernel().max_threads;
    attributes->maxDynamicSharedSizeBytes = dynamic_shared_limit(symbol);
    attributes->ptxVersion = attributes->binaryVersion = kArchitecture;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                   const void* function,
                                                                   int threads, size_t shared,
                                                                   unsigned) {
  RUNTIME_CALL(*blocks = std::min<size_t>(
                   {16, size_t(kThreadsPerMultiprocessor / std::max(threads, 1)),
                    kOptInSharedLimit / (shared + symbol_of(function).kernel().shared_bytes + 1)}));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                          int threads, size_t shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared,
                                                                0);
}
}
