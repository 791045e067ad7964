// Look-up and calls, for both the C and the C++ API.
//
// A generated table is an open-addressed hash table, at most a quarter full. A slot holds an
// operator's index plus one, or 0. Names are offsets into one array and kernels are cases of one
// switch, so the table has no pointers: it needs no relocation, and stays read-only in
// position-independent code.
#include "edgekern/registry.h"

#include <cstring>

#include "edgekern/detail/boxed_call.h"

namespace edgekern {
namespace {

using detail::BoxedCall;

constexpr size_t kShortestName = 4;  // As in "a::b".

uint32_t word_at(const char* text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text);
  return bytes[0] | bytes[1] << 8 | uint32_t{bytes[2]} << 16 | uint32_t{bytes[3]} << 24;
}

uint32_t mix(uint32_t state, const char* text) {
  const uint32_t product = (state ^ word_at(text)) * 0x9e3779b1u;
  return product >> 15 | product << 17;
}

// Four bytes at a time; the last four may overlap those before. emit/name_table.py must agree.
uint32_t hash(const char* name, size_t length) {
  auto state = static_cast<uint32_t>(length);
  for (size_t start = 0; start + 4 < length; start += 4) state = mix(state, name + start);
  return mix(state, name + length - 4);
}

// In the hash's own steps, so that the processor foresees where this loop ends from where that did.
bool is_same(const char* a, const char* b, size_t length) {
  uint32_t differences = word_at(a + length - 4) ^ word_at(b + length - 4);
  for (size_t start = 0; start + 4 < length; start += 4) {
    differences |= word_at(a + start) ^ word_at(b + start);
  }
  return differences == 0;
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
  const size_t length = std::strlen(name);
  if (length >= kShortestName) {
    uint32_t probe = hash(name, length);
    while (const uint32_t slot = registry.slots[probe++ & registry.slot_mask]) {
      const uint32_t start = registry.name_offsets[slot - 1], end = registry.name_offsets[slot];
      if (end - start == length + 1 && is_same(registry.names + start, name, length)) {
        return {registry.names + start, slot - 1, registry.dispatch};
      }
    }
  }
  return {name, EDGEKERN_OPERATOR_MISSING, refuse};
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
  KernelContext context;
  dispatch(raw_, context, args, count, true);
  return context.failure_state();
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
