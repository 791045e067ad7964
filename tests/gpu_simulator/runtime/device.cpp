// What the device says about itself.
#include <cstring>

#include "runtime.h"

namespace sim {
namespace {

constexpr size_t kMemoryBytes = size_t{8} << 30;

void check_device(int device) {
  if (device) fail(cudaErrorInvalidDevice, "there is no device %d", device);
}

int attribute_of_device(cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return kArchitecture / 10;
    case cudaDevAttrComputeCapabilityMinor: return kArchitecture % 10;
    case cudaDevAttrMultiProcessorCount: return kMultiprocessors;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return kThreadsPerMultiprocessor;
    case cudaDevAttrMaxSharedMemoryPerBlock: return kDefaultSharedLimit;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return kOptInSharedLimit;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return kOptInSharedLimit + 1024;
    case cudaDevAttrMaxThreadsPerBlock: return 1024;
    case cudaDevAttrWarpSize: return kLanes;
    case cudaDevAttrMaxGridDimX: return INT32_MAX;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: return 65535;
    case cudaDevAttrL2CacheSize: return 4 << 20;
    case cudaDevAttrMemoryPoolsSupported:
    case cudaDevAttrUnifiedAddressing: return 1;
    case cudaDevAttrIntegrated:
    case cudaDevAttrPageableMemoryAccess:
    case cudaDevAttrHostRegisterReadOnlySupported: return 0;
    default: fail(cudaErrorInvalidValue, "the simulator does not know attribute %d", attribute);
  }
}

cudaDeviceProp device_properties() {
  cudaDeviceProp properties{};
  strcpy(properties.name, "Simulator");
  properties.major = kArchitecture / 10;
  properties.minor = kArchitecture % 10;
  properties.totalGlobalMem = kMemoryBytes;
  properties.multiProcessorCount = kMultiprocessors;
  properties.maxThreadsPerMultiProcessor = kThreadsPerMultiprocessor;
  properties.sharedMemPerBlock = kDefaultSharedLimit;
  properties.sharedMemPerBlockOptin = kOptInSharedLimit;
  properties.maxThreadsPerBlock = 1024;
  properties.warpSize = kLanes;
  return properties;
}

}  // namespace
}  // namespace sim

using namespace sim;

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) { RUNTIME_CALL(*count = 1); }
cudaError_t cudaGetDevice(int* device) { RUNTIME_CALL(*device = 0); }
cudaError_t cudaSetDevice(int device) { RUNTIME_CALL(check_device(device)); }
cudaError_t cudaRuntimeGetVersion(int* version) { RUNTIME_CALL(*version = CUDART_VERSION); }
cudaError_t cudaDriverGetVersion(int* version) { RUNTIME_CALL(*version = CUDART_VERSION); }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  RUNTIME_CALL(*free = *total = kMemoryBytes);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  RUNTIME_CALL(check_device(device); *value = attribute_of_device(attribute));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  RUNTIME_CALL(check_device(device); *properties = device_properties());
}
}
