// Apart from the instance, so that a model without products needs no cuBLASLt.
#pragma once

#include <cublasLt.h>

#include "model/cuda/host/calls.h"

namespace edgekern::model {

inline constexpr HandleKind<cublasLtContext> kCublasHandle{
    [](cublasLtHandle_t* handle) -> const char* {
      EDGEKERN_TRY_CUBLAS(cublasLtCreate(handle));
      return nullptr;
    },
    [](cublasLtHandle_t handle) { cublasLtDestroy(handle); },
};

}  // namespace edgekern::model
