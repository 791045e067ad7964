// Error codes, and the macros that make error text and debug checks removable.
#pragma once

#include "c_api.h"
#include "platform.h"

#ifdef EDGEKERN_NO_MESSAGES
#define EDGEKERN_MESSAGE(text) ""
#else
#define EDGEKERN_MESSAGE(text) text
#endif

#ifdef EDGEKERN_DEBUG_CHECKS
#define EDGEKERN_ASSERT(condition) \
  ((condition) ? void() : edgekern_platform_abort(__FILE__, __LINE__, #condition))
#else
#define EDGEKERN_ASSERT(condition) void()
#endif

namespace edgekern {

enum class Error : edgekern_error {
  Ok = EDGEKERN_OK,
  Internal = EDGEKERN_INTERNAL,
  NotSupported = EDGEKERN_NOT_SUPPORTED,
  NotImplemented = EDGEKERN_NOT_IMPLEMENTED,
  InvalidArgument = EDGEKERN_INVALID_ARGUMENT,
  InvalidType = EDGEKERN_INVALID_TYPE,
  OperatorMissing = EDGEKERN_OPERATOR_MISSING,
  MemoryAllocationFailed = EDGEKERN_MEMORY_ALLOCATION_FAILED,
  AccessFailed = EDGEKERN_ACCESS_FAILED,
  InvalidExternalData = EDGEKERN_INVALID_EXTERNAL_DATA,
  DtypeUnsupported = EDGEKERN_DTYPE_UNSUPPORTED,
  LayoutUnsupported = EDGEKERN_LAYOUT_UNSUPPORTED,
  VersionMismatch = EDGEKERN_VERSION_MISMATCH,
  DeviceMismatch = EDGEKERN_DEVICE_MISMATCH,
  DeviceFailure = EDGEKERN_DEVICE_FAILURE,
};

inline const char* to_string(Error error) {
  return edgekern_error_name(static_cast<edgekern_error>(error));
}

}  // namespace edgekern
