// For generated code: checks and unboxes the arguments of one call in ExecuTorch's runtime.
// ExecuTorch's own accessors abort on a wrong type, so every type is checked first.
#pragma once

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/core/event_tracer_hooks.h>
#include <executorch/runtime/platform/profiler.h>

#include "executorch_registry.h"
#include "wrapper_step.h"

namespace edgekern::detail::et {

using runtime::EValue;
using runtime::Tag;

class ProfileScope {
 public:
  EDGEKERN_WRAPPER_STEP ProfileScope(runtime::KernelRuntimeContext& context, const char* name)
      : scope_(context.internal_event_tracer(), name) {}
  EDGEKERN_WRAPPER_STEP ~ProfileScope() {}

 private:
  runtime::internal::EventTracerProfileOpScope scope_;
};

// One bit for each tag that an argument may have.
using TagMask = uint16_t;

template <Tag... Tags>
inline constexpr TagMask kTags = ((1u << static_cast<unsigned>(Tags)) | ...);

// These read a value whose tag has been checked. ExecuTorch's accessors would each check it again.
inline auto& payload(EValue& value) { return value.payload.copyable_union; }

inline double real_of(EValue& value) {
  return value.isInt() ? static_cast<double>(payload(value).as_int) : payload(value).as_double;
}

EDGEKERN_WRAPPER_STEP aten::Scalar scalar_of(EValue& value) {
  if (value.isInt()) return payload(value).as_int;
  if (value.isBool()) return payload(value).as_bool;
  return payload(value).as_double;
}

// Boxed<T>::kMask says which values can be a T; get() converts one that can.
template <typename T>
struct Boxed;

#define EDGEKERN_BOXED(type, expression, ...)                   \
  template <>                                                   \
  struct Boxed<type> {                                          \
    static constexpr TagMask kMask = kTags<__VA_ARGS__>;        \
    static decltype(auto) get(EValue& v) { return expression; } \
  }

EDGEKERN_BOXED(aten::Tensor, (v.payload.as_tensor), Tag::Tensor);
EDGEKERN_BOXED(int64_t, int64_t{payload(v).as_int}, Tag::Int);
EDGEKERN_BOXED(bool, bool{payload(v).as_bool}, Tag::Bool);
EDGEKERN_BOXED(double, real_of(v), Tag::Double, Tag::Int);
EDGEKERN_BOXED(aten::Scalar, scalar_of(v), Tag::Int, Tag::Double, Tag::Bool);
EDGEKERN_BOXED(aten::ScalarType, v.toScalarType(), Tag::Int);
EDGEKERN_BOXED(aten::MemoryFormat, v.toMemoryFormat(), Tag::Int);
EDGEKERN_BOXED(std::string_view, v.toString(), Tag::String);
EDGEKERN_BOXED(aten::ArrayRef<int64_t>, payload(v).as_int_list_ptr->get(), Tag::ListInt);
EDGEKERN_BOXED(aten::ArrayRef<double>, v.toDoubleList(), Tag::ListDouble);
EDGEKERN_BOXED(aten::ArrayRef<bool>, v.toBoolList(), Tag::ListBool);
EDGEKERN_BOXED(aten::TensorList, v.toTensorList(), Tag::ListTensor);
EDGEKERN_BOXED(aten::ArrayRef<std::optional<aten::Tensor>>, v.toListOptionalTensor(),
               Tag::ListOptionalTensor);

#undef EDGEKERN_BOXED

template <typename T>
struct Boxed<std::optional<T>> {
  static constexpr TagMask kMask = Boxed<T>::kMask | kTags<Tag::None>;
  static std::optional<T> get(EValue& value) {
    if (value.isNone()) return std::nullopt;
    return Boxed<T>::get(value);
  }
};

// The stack holds every schema argument, and then one return slot.
class BoxedCall {
 public:
  BoxedCall(runtime::KernelRuntimeContext& context, const char* name, Stack stack)
      : context_(context), name_(name), stack_(stack) {}

  // Fails the call unless the arguments have these types.
  template <typename... Types>
  bool holds() const {
    static constexpr TagMask kMasks[sizeof...(Types) + 1] = {Boxed<Types>::kMask...};
    return holds(kMasks, sizeof...(Types));
  }

  template <typename T>
  decltype(auto) get(size_t index) const {
    return Boxed<T>::get(*stack_[index]);
  }

  void forward(Choice choice, runtime::OpFunction self) const {
    et::forward(context_, name_, stack_, choice, self);
  }

  template <typename T>
  void set_result(const T& result) const {
    if (context_.failure_state() != runtime::Error::Ok) return;
    *return_slot() = EValue(result);
    trace(stack_.size() - 1);
  }

  // The slot of an out variant is its out already; that of an in-place form may not be.
  EDGEKERN_WRAPPER_STEP void return_tensor(size_t index) const {
    if (return_slot() != stack_[index]) assign(*return_slot(), *stack_[index]);
  }

  void return_list(size_t index) const { return_slot() = stack_[index]; }

  EDGEKERN_WRAPPER_STEP void trace(size_t index) const {
    runtime::internal::event_tracer_log_evalue(context_.internal_event_tracer(), *stack_[index]);
  }

 private:
  EValue*& return_slot() const { return stack_[stack_.size() - 1]; }

  [[gnu::noinline]] static void assign(EValue& to, const EValue& from) { to = from; }

  EDGEKERN_WRAPPER_STEP bool holds(const TagMask* masks, size_t count) const {
    if (stack_.size() != count + 1) {
      return fail(runtime::Error::InvalidProgram, EDGEKERN_MESSAGE("wrong number of arguments"));
    }
    for (size_t i = 0; i < count; ++i) {
      if (!(masks[i] >> static_cast<unsigned>(stack_[i]->tag) & 1)) {
        return fail(runtime::Error::InvalidType,
                    EDGEKERN_MESSAGE("an argument is not of the schema's type"));
      }
    }
    return true;
  }

  [[gnu::cold]] bool fail(runtime::Error error, const char* message) const {
    log_error({name_, ": ", message});
    context_.fail(error);
    return false;
  }

  runtime::KernelRuntimeContext& context_;
  const char* name_;
  Stack stack_;
};

}  // namespace edgekern::detail::et
