#include "edgekern/error.h"

const char* edgekern_error_name(edgekern_error error) {
  using edgekern::Error;
  switch (static_cast<Error>(error)) {
    case Error::Ok: return "Ok";
    case Error::Internal: return "Internal";
    case Error::NotSupported: return "NotSupported";
    case Error::NotImplemented: return "NotImplemented";
    case Error::InvalidArgument: return "InvalidArgument";
    case Error::InvalidType: return "InvalidType";
    case Error::OperatorMissing: return "OperatorMissing";
    case Error::MemoryAllocationFailed: return "MemoryAllocationFailed";
    case Error::AccessFailed: return "AccessFailed";
    case Error::InvalidExternalData: return "InvalidExternalData";
    case Error::DtypeUnsupported: return "DtypeUnsupported";
    case Error::LayoutUnsupported: return "LayoutUnsupported";
    case Error::VersionMismatch: return "VersionMismatch";
    case Error::DeviceMismatch: return "DeviceMismatch";
    case Error::DeviceFailure: return "DeviceFailure";
  }
  return "Unknown";
}
