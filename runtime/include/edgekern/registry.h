// Looks operators up by name in a generated table, and calls them with boxed arguments.
#pragma once

#include "c_api.h"
#include "kernel.h"
#include "value.h"

namespace edgekern {

// The result of a look-up: keep it to call an operator many times.
class Operator {
 public:
  // Ok, OperatorMissing or VersionMismatch.
  Error error() const { return error_; }
  explicit operator bool() const { return error_ == Error::Ok; }

  // Ok if a kernel takes these arguments; otherwise the cause, such as DtypeUnsupported.
  Error accepts(const Value* args, size_t count) const;

  // Clears the context, runs the kernel that fits, and returns the context's state.
  // The arguments are those of edgekern_invoke().
  Error call_boxed(KernelContext& context, Value* args, size_t count) const;

  template <typename... Args>
  Error call(KernelContext& context, const Args&... args) const {
    Value boxed[sizeof...(Args) + 1] = {box(args)...};
    return call_boxed(context, boxed, sizeof...(Args));
  }

 private:
  friend class Registry;

  edgekern_operator raw_{};
  Error error_ = Error::OperatorMissing;
};

// A handle on constant data. Copying it is cheap, and any thread may use it.
class Registry {
 public:
  constexpr explicit Registry(const edgekern_registry& raw) : raw_(raw) {}

  size_t size() const { return edgekern_registry_size(&raw_); }
  const char* name(size_t index) const { return edgekern_registry_name(&raw_, index); }

  // `name` is "namespace::name.overload". If it is missing, the result borrows it for its errors.
  Operator find(const char* name) const {
    Operator op;
    op.error_ = static_cast<Error>(edgekern_find(&raw_, name, &op.raw_).error);
    return op;
  }

  template <typename... Args>
  Error call(KernelContext& context, const char* name, const Args&... args) const {
    return find(name).call(context, args...);
  }

  const edgekern_registry& raw() const { return raw_; }

 private:
  edgekern_registry raw_;
};

}  // namespace edgekern
