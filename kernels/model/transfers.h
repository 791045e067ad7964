// The transfers of a model with a memory budget.
//
// Its caller's memory holds the resident weights, and then the arena. Offsets count from the first
// weight, which follows the label of weights.bin.
#pragma once

#include "edgekern/detail/weights_file.h"
#include "model/run.h"

namespace edgekern::model {

// What a model knows of its weights.bin.
struct StoredWeights {
  uint64_t bytes, digest[2];
};

// A table in the slow memory. `bytes` are wanted of each row.
struct StoredRows {
  uint64_t offset;
  size_t count, stride, bytes;
};

inline constexpr const char* kIndexOutOfRange =
    EDGEKERN_MESSAGE("an index is out of range for its table");

// Where the arena is in the caller's memory. Null if that is too small.
inline void* behind(size_t resident, void* memory, size_t bytes) {
  return memory && bytes >= resident ? static_cast<char*>(memory) + resident : nullptr;
}

// Those of one call. However the call ends, it leaves none in flight.
class Transfers {
 public:
  // Stands for a transfer, from its start to its wait.
  using Slot = size_t;

  Transfers(const edgekern_transport* transport, const char* where)
      : transport_(transport), where_(where) {}
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers() {
    if (complete_ != started_) transport_->wait(transport_->context, 0);
  }

  // After a function has returned false.
  const Status& failure() const { return failure_; }

  __attribute__((noinline)) bool start(Slot& slot, void* to, uint64_t offset, size_t bytes) {
    const bool has_started = !bytes || copy(to, sizeof(Label) + offset, bytes);
    slot = started_;
    return has_started;
  }

  // Rows that follow one another in the table go as one copy.
  template <typename Index>
  __attribute__((noinline)) bool start_rows(Slot& slot, void* to, const StoredRows& rows,
                                            const Index* indices, size_t count) {
    slot = started_;
    for (size_t i = 0; i < count; ++i) {
      if (indices[i] < 0 || static_cast<uint64_t>(indices[i]) >= rows.count) {
        return holds({EDGEKERN_INVALID_ARGUMENT, kIndexOutOfRange, -1, 0});
      }
    }
    const bool is_dense = rows.bytes == rows.stride;
    for (size_t first = 0, end = 1; first < count; first = end++) {
      while (is_dense && end < count && indices[end] - 1 == indices[end - 1]) ++end;
      const uint64_t offset = rows.offset + static_cast<uint64_t>(indices[first]) * rows.stride;
      char* const place = static_cast<char*>(to) + first * rows.bytes;
      if (!start(slot, place, offset, (end - first) * rows.bytes)) return false;
    }
    return true;
  }

  __attribute__((noinline)) bool wait(Slot slot) {
    if (slot <= complete_) return true;
    if (!holds(transport_->wait(transport_->context, started_ - slot))) return false;
    complete_ = slot;
    return true;
  }

  bool finish() { return wait(started_); }

  bool fetch(void* to, uint64_t offset, size_t bytes) {
    Slot slot;
    return start(slot, to, offset, bytes) && wait(slot);
  }

  bool has_transport() {
    return (transport_ && transport_->start && transport_->wait) ||
           holds({EDGEKERN_INVALID_ARGUMENT,
                  EDGEKERN_MESSAGE("a model with a memory budget needs a transport"), -1, 0});
  }

  // Whether the transport has the model's own weights, from first to last. It overwrites
  // EDGEKERN_TRANSPORT_ALIGNMENT bytes of `room`.
  bool check(const StoredWeights& expected, void* room) {
    return copy(room, 0, sizeof(Label)) && finish() && is_own(expected, room) &&
           fetch(room, expected.bytes, sizeof(Label)) &&
           (is_labelled(expected, label_in(room)) || holds(detail::short_weights()));
  }

 protected:
  const char* where() const { return where_; }
  Slot latest() const { return started_; }

  // Takes the status of a copy's start.
  bool counts(const Status& status) {
    if (!holds(status)) return false;
    ++started_;
    return true;
  }

 private:
  using Label = detail::WeightsLabel;
  static_assert(sizeof(Label) == EDGEKERN_TRANSPORT_ALIGNMENT);

  static Label label_in(const void* room) {
    Label label;
    __builtin_memcpy(&label, room, sizeof label);
    return label;
  }

  static bool is_labelled(const StoredWeights& expected, const Label& label) {
    return label.bytes == expected.bytes + 2 * sizeof label &&
           label.digest[0] == expected.digest[0] && label.digest[1] == expected.digest[1];
  }

  bool is_own(const StoredWeights& expected, const void* room) {
    const Label label = label_in(room);
    return holds(detail::check_format(label)) &&
           (is_labelled(expected, label) ||
            holds(detail::wrong_weights(
                EDGEKERN_MESSAGE("the weights are those of another model, target or budget"))));
  }

  bool copy(void* to, uint64_t file_offset, size_t bytes) {
    return counts(transport_->start(transport_->context, to, file_offset, bytes));
  }

  bool holds(const Status& status) {
    if (status.error == EDGEKERN_OK) return true;
    failure_ =
        refuse(where_, static_cast<Error>(status.error), status.message ? status.message : "");
    return false;
  }

  const edgekern_transport* const transport_;
  const char* const where_;
  // Counts of copies.
  size_t started_ = 0, complete_ = 0;
  Status failure_ = kDone;
};

}  // namespace edgekern::model
