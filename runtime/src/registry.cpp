// Look-up and calls, for both the C and the C++ API.
//
// A generated table is an open-addressed hash table, at most half full. A slot holds an operator's
// index plus one, or 0. Names are offsets into one array and kernels are cases of one switch, so
// the table has no pointers: it needs no relocation, and stays read-only in position-independent
// code.
#include "edgekern/registry.h"

#include "edgekern/detail/boxed_call.h"

namespace edgekern {
namespace {

using detail::BoxedCall;

// 32-bit FNV-1a, with the high bits folded into the low ones. emit/name_table.py must agree.
uint32_t hash(const char* name) {
  uint32_t state = 2166136261u;
  for (; *name; ++name) state = (state ^ static_cast<uint8_t>(*name)) * 16777619u;
  return state ^ (state >> 15);
}

bool equal(const char* a, const char* b) {
  while (*a && *a == *b) ++a, ++b;
  return *a == *b;
}

// What a failed look-up leaves in place of a generated switch. Its index is the error.
void refuse(uint32_t error, BoxedCall* call) {
  if (error == EDGEKERN_VERSION_MISMATCH) {
    call->fail(Error::VersionMismatch,
               EDGEKERN_MESSAGE("the registry was generated for another runtime; regenerate it"));
  } else {
    call->fail(Error::OperatorMissing, EDGEKERN_MESSAGE("no operator has this name"));
  }
}

edgekern_operator look_up(const edgekern_registry& registry, const char* name) {
  if (registry.abi_version != EDGEKERN_ABI_VERSION) {
    return {name, EDGEKERN_VERSION_MISMATCH, refuse};
  }
  for (uint32_t probe = hash(name);; ++probe) {
    const uint32_t slot = registry.slots[probe & registry.slot_mask];
    if (slot == 0) return {name, EDGEKERN_OPERATOR_MISSING, refuse};
    const char* candidate = registry.names + registry.name_offsets[slot - 1];
    if (equal(candidate, name)) return {candidate, slot - 1, registry.dispatch};
  }
}

void dispatch(const edgekern_operator& op, KernelContext& context, const Value* args, size_t count,
              bool is_query) {
  BoxedCall call{context, op.name ? op.name : "", const_cast<Value*>(args), count, is_query};
  if (op.dispatch) {
    op.dispatch(op.index, &call);
  } else {
    refuse(EDGEKERN_OPERATOR_MISSING, &call);
  }
}

}  // namespace

Error Operator::accepts(const Value* args, size_t count) const {
  return static_cast<Error>(edgekern_accepts(&raw_, args, count).error);
}

Error Operator::call_boxed(KernelContext& context, Value* args, size_t count) const {
  context.clear();
  dispatch(raw_, context, args, count, false);
  return context.failure_state();
}

}  // namespace edgekern

size_t edgekern_registry_size(const edgekern_registry* registry) {
  return registry->abi_version == EDGEKERN_ABI_VERSION ? registry->size : 0;
}

const char* edgekern_registry_name(const edgekern_registry* registry, size_t index) {
  if (index >= edgekern_registry_size(registry)) return nullptr;
  return registry->names + registry->name_offsets[index];
}

edgekern_status edgekern_find(const edgekern_registry* registry, const char* name,
                              edgekern_operator* found) {
  *found = edgekern::look_up(*registry, name ? name : "");
  if (found->dispatch == edgekern::refuse) return edgekern_accepts(found, nullptr, 0);
  return {EDGEKERN_OK, "", -1, 0};
}

edgekern_status edgekern_accepts(const edgekern_operator* op, const edgekern_value* args,
                                 size_t count) {
  edgekern::KernelContext context;
  edgekern::dispatch(*op, context, args, count, true);
  return context.status();
}

edgekern_status edgekern_invoke(const edgekern_operator* op, const edgekern_resources* resources,
                                edgekern_value* args, size_t count) {
  edgekern::KernelContext context(resources ? *resources : edgekern_resources{});
  edgekern::dispatch(*op, context, args, count, false);
  return context.status();
}
