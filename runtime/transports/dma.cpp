// A queue of copies, which the model adds to and the driver's interrupt works off.
//
// Both run on one core, and the interrupt only comes while `is_busy_`. So plain loads and stores
// are enough, which is all that a Cortex-M0 has.
#include <atomic>
#include <new>

#include "edgekern/detail/weights_file.h"
#include "edgekern/dma_transport.h"

namespace edgekern::detail {
namespace {

class Dma {
 public:
  Dma(uintptr_t address, size_t bytes, const edgekern_dma_driver& driver)
      : driver_(driver), address_(address), bytes_(bytes) {}

  edgekern_status start(char* to, uint64_t offset, size_t bytes) {
    if (!lies_within(offset, bytes, bytes_)) return short_weights();
    const uintptr_t from = address_ + static_cast<uintptr_t>(offset);
    if (!driver_.begin) {
      __builtin_memcpy(to, reinterpret_cast<const void*>(from), bytes);
      return kTransferred;
    }
    retire(kQueue - 1);
    const size_t number = started_;
    invalidate(queue_[number % kQueue] = {to, from, bytes});
    started_ = number + 1;
    if (!is_busy_ && finished_ != started_) {
      is_busy_ = true;
      begin_part();
    }
    return kTransferred;
  }

  edgekern_status wait(size_t pending) {
    retire(pending);
    if (!has_failed_) return kTransferred;
    retire(0);
    has_failed_ = false;
    return failed_access(EDGEKERN_MESSAGE("a DMA transfer failed"));
  }

  void done(bool succeeded) {
    if (!is_busy_) return;
    if (!succeeded) has_failed_ = true;
    copied_ += part_bytes();
    if (has_failed_ || copied_ == oldest().bytes) {
      copied_ = 0;
      finished_ = has_failed_ ? started_.load() : finished_ + 1;
    }
    if (finished_ == started_) {
      is_busy_ = false;
    } else {
      begin_part();
    }
  }

 private:
  static constexpr size_t kQueue = 16;

  struct Copy {
    char* to;
    uintptr_t from;
    size_t bytes;
  };

  const Copy& oldest() const { return queue_[finished_ % kQueue]; }

  size_t part_bytes() const {
    const size_t left = oldest().bytes - copied_;
    return driver_.most_bytes && driver_.most_bytes < left ? driver_.most_bytes : left;
  }

  void begin_part() {
    driver_.begin(driver_.context, oldest().to + copied_, oldest().from + copied_, part_bytes());
  }

  // Hands the processor all copies but the last `pending`.
  void retire(size_t pending) {
    for (; started_ - retired_ > pending; ++retired_) {
      while (finished_ == retired_) {
        if (driver_.idle) driver_.idle(driver_.context);
      }
      invalidate(queue_[retired_ % kQueue]);
    }
  }

  void invalidate(const Copy& copy) const {
    if (!driver_.invalidate) return;
    constexpr uintptr_t kMask = EDGEKERN_TRANSPORT_ALIGNMENT - 1;
    const size_t before = reinterpret_cast<uintptr_t>(copy.to) & kMask;
    driver_.invalidate(driver_.context, copy.to - before, (before + copy.bytes + kMask) & ~kMask);
  }

  const edgekern_dma_driver driver_;
  const uintptr_t address_;
  const size_t bytes_;
  // Counts of copies, which may wrap.
  std::atomic<size_t> started_{0}, finished_{0};
  size_t retired_ = 0;
  // Of the oldest copy that is not finished.
  size_t copied_ = 0;
  std::atomic<bool> is_busy_{false}, has_failed_{false};
  Copy queue_[kQueue];
};

static_assert(sizeof(Dma) <= sizeof(edgekern_dma_transport));

}  // namespace
}  // namespace edgekern::detail

using edgekern::detail::Dma;

edgekern_transport edgekern_dma_transport_init(edgekern_dma_transport* dma, uintptr_t address,
                                               size_t bytes, const edgekern_dma_driver* driver) {
  return {
      [](void* self, void* to, uint64_t offset, size_t count) {
        return static_cast<Dma*>(self)->start(static_cast<char*>(to), offset, count);
      },
      [](void* self, size_t pending) { return static_cast<Dma*>(self)->wait(pending); },
      new (dma) Dma(address, bytes, driver ? *driver : edgekern_dma_driver{}),
  };
}

void edgekern_dma_transport_done(edgekern_dma_transport* dma, bool succeeded) {
  std::launder(reinterpret_cast<Dma*>(dma))->done(succeeded);
}
