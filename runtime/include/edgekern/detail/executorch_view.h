// For generated code: lets a kernel with our signature run on ExecuTorch's arguments, with no copy.
#pragma once

#include <executorch/runtime/core/exec_aten/exec_aten.h>
#include <executorch/runtime/core/exec_aten/util/tensor_util.h>
#include <executorch/runtime/kernel/kernel_runtime_context.h>
#include <executorch/runtime/platform/platform.h>

#ifdef ET_USE_THREADPOOL
#include <executorch/extension/threadpool/threadpool_guard.h>
#include <executorch/runtime/kernel/thread_parallel_interface.h>
#endif

#include "../executorch_threads.h"
#include "../kernel.h"
#include "wrapper_step.h"

namespace edgekern::detail::et {

namespace aten = ::executorch::aten;
namespace runtime = ::executorch::runtime;

// Joins the parts, and logs them through ExecuTorch's platform layer. ET_LOG would not do:
// prebuilt runtimes compile it out.
inline void log_error(std::initializer_list<const char*> parts) {
  char text[256];
  size_t length = 0;
  for (const char* part : parts) {
    while (*part && length < sizeof text - 1) text[length++] = *part++;
  }
  text[length] = '\0';
  runtime::pal_emit_log_message(runtime::pal_current_ticks(), et_pal_log_level_t::kError,
                                "edgekern", "", 0, text, length);
}

inline edgekern_error resize(void* owner, const int32_t* sizes, int32_t dim) {
  const aten::Tensor tensor(static_cast<aten::TensorImpl*>(owner));
  const aten::ArrayRef<aten::SizesType> shape(sizes, static_cast<size_t>(dim));
  const bool ok = runtime::resize_tensor(tensor, shape) == runtime::Error::Ok;
  return ok ? EDGEKERN_OK : EDGEKERN_INVALID_ARGUMENT;
}

// Fills a blank view where it stands. A copy would read whole what was just written in parts, which
// stalls the processor for as long as a small kernel runs.
[[gnu::always_inline]] inline void describe(const aten::Tensor& tensor, Tensor& blank) {
  auto& raw = const_cast<edgekern_tensor&>(blank.raw());
  raw.data = tensor.mutable_data_ptr();
  raw.sizes = tensor.sizes().data();
  raw.dim_order = tensor.dim_order().data();
  raw.dim = static_cast<int32_t>(tensor.dim());
  raw.dtype = static_cast<edgekern_dtype>(tensor.scalar_type());
  if (tensor.shape_dynamism() != runtime::TensorShapeDynamism::STATIC) {
    raw.resize = resize;
    raw.owner = tensor.unsafeGetTensorImpl();
  }
}

EDGEKERN_WRAPPER_STEP Tensor view(const aten::Tensor& tensor) {
  Tensor result;
  describe(tensor, result);
  return result;
}

[[gnu::flatten]] EDGEKERN_WRAPPER_STEP Scalar view(const aten::Scalar& scalar) {
  if (scalar.isFloatingPoint()) return scalar.to<double>();
  if (scalar.isBoolean()) return scalar.to<bool>();
  return scalar.isIntegral(false) ? scalar.to<int64_t>() : 0;
}

inline int64_t view(int64_t value) { return value; }
inline double view(double value) { return value; }
inline bool view(bool value) { return value; }
inline std::string_view view(std::string_view text) { return text; }
inline ScalarType view(aten::ScalarType dtype) { return static_cast<ScalarType>(dtype); }
inline MemoryFormat view(aten::MemoryFormat format) { return static_cast<MemoryFormat>(format); }

EDGEKERN_WRAPPER_STEP std::optional<Tensor> view(const std::optional<aten::Tensor>& tensor) {
  std::optional<Tensor> result;
  if (tensor) describe(*tensor, result.emplace());
  return result;
}

template <typename T>
auto view(aten::ArrayRef<T> list) {
  if constexpr (std::is_arithmetic_v<T>) {
    return ArrayRef<T>(list.data(), list.size());
  } else {
    const auto get = [](const void* items, size_t i) {
      return view(static_cast<const T*>(items)[i]);
    };
    return ListView<decltype(view(list[0]))>(list.data(), list.size(), get);
  }
}

template <typename T>
auto view(const std::optional<T>& value) -> std::optional<decltype(view(*value))> {
  if (!value) return std::nullopt;
  return view(*value);
}

// A kernel's result, on its way back.
inline aten::Scalar unview(const Scalar& scalar) {
  if (scalar.isFloatingPoint()) return scalar.to<double>();
  if (scalar.isBoolean()) return scalar.to<bool>();
  return scalar.to<int64_t>();
}

// Lets a temporary bind to a `T&` for the length of one call.
template <typename T>
T& lvalue(T&& temporary) {
  return temporary;
}

inline void lend_threads(Resources& resources) {
  if (const Resources* lent = threads_in_executorch) {
    resources.parallel_for = lent->parallel_for;
    resources.pool = lent->pool;
    resources.threads = lent->threads;
    return;
  }
#ifdef ET_USE_THREADPOOL
  namespace extension = ::executorch::extension;
  if (extension::threadpool::NoThreadPoolGuard::is_enabled()) return;
  resources.threads = static_cast<size_t>(extension::get_thread_count());
  resources.parallel_for = [](void*, size_t count, edgekern_task task, void* state) {
    extension::parallel_for(0, static_cast<int64_t>(count), 1, [=](int64_t first, int64_t last) {
      for (int64_t index = first; index < last; ++index) task(state, static_cast<size_t>(index));
    });
  };
#endif
}

// Our context on top of ExecuTorch's. It hands a failure over when it ends.
class Context : public KernelContext {
 public:
  EDGEKERN_WRAPPER_STEP Context(runtime::KernelRuntimeContext& host, const char* name)
      : KernelContext(allocate_in_host, &host, lend_threads), host_(host), name_(name) {}

  EDGEKERN_WRAPPER_STEP ~Context() {
    if (!ok()) hand_failure_over();
  }

 private:
  [[gnu::flatten]] static void* allocate_in_host(void* host, size_t size, size_t alignment) {
    const runtime::Result<void*> memory =
        static_cast<runtime::KernelRuntimeContext*>(host)->allocate_temp(size, alignment);
    return memory.ok() ? memory.get() : nullptr;
  }

  [[gnu::cold]] void hand_failure_over() const {
    log_error({name_, ": ", message()});
    const bool is_shared_code = status().error < EDGEKERN_DTYPE_UNSUPPORTED;
    host_.fail(is_shared_code ? static_cast<runtime::Error>(status().error)
                              : runtime::Error::NotSupported);
  }

  runtime::KernelRuntimeContext& host_;
  const char* name_;
};

}  // namespace edgekern::detail::et
