// A queue of copies, which the model adds to and one thread works off.
#include <new>

#include "../hosted/waiting.h"
#include "checked_file.h"
#include "edgekern/file_transport.h"

namespace edgekern::detail {
namespace {

class Reader {
 public:
  explicit Reader(uint64_t bytes_per_second)
      : nanoseconds_per_byte_(bytes_per_second ? 1e9 / static_cast<double>(bytes_per_second) : 0) {}

  edgekern_status open(const char* path) {
    const edgekern_status status = file_.open(path);
    if (status.error || pthread_create(&thread_, nullptr, serve, this) == 0) return status;
    return failed_access(EDGEKERN_MESSAGE("the thread that reads the weights cannot start"));
  }

  void end() {
    is_ending_ = true;
    copy_arrived_.wake(1);
    pthread_join(thread_, nullptr);
  }

  void start(char* to, uint64_t offset, size_t bytes) {
    await(kQueue - 1);
    if (nanoseconds_per_byte_ > 0) {
      const int64_t now = nanoseconds();
      if (due_ < now) due_ = now;
      due_ += static_cast<int64_t>(nanoseconds_per_byte_ * static_cast<double>(bytes));
    }
    queue_[started_ % kQueue] = {to, offset, bytes, due_};
    ++started_;
    copy_arrived_.wake(1);
  }

  edgekern_status wait(size_t pending) {
    await(pending);
    if (!has_failed_) return kTransferred;
    await(0);
    has_failed_ = false;
    return failure_;
  }

 private:
  // Room for the rows of a prompt's embeddings.
  static constexpr size_t kQueue = 256;

  struct Copy {
    char* to;
    uint64_t offset;
    size_t bytes;
    // When a device of the limited rate would have finished it.
    int64_t due;
  };

  void await(size_t pending) {
    copy_finished_.await([this, pending] { return started_ - finished_ <= pending; });
  }

  static void* serve(void* self) {
    Reader& reader = *static_cast<Reader*>(self);
    for (;;) {
      reader.copy_arrived_.await(
          [&reader] { return reader.finished_ != reader.started_ || reader.is_ending_; });
      if (reader.is_ending_) return nullptr;
      if (!reader.has_failed_) reader.make(reader.queue_[reader.finished_ % kQueue]);
      ++reader.finished_;
      reader.copy_finished_.wake(1);
    }
  }

  void make(const Copy& copy) {
    const edgekern_status status = file_.read(copy.to, copy.offset, copy.bytes);
    if (status.error) {
      failure_ = status;
      has_failed_ = true;
    } else if (copy.due) {
      pause_until(copy.due);
    }
  }

  // A sleep may overshoot by longer than a copy takes, so the end is spent awake.
  static void pause_until(int64_t due) {
    for (int64_t left; (left = due - nanoseconds()) > 0; sched_yield()) {
      if (left <= kSpinNanoseconds) continue;
      const int64_t asleep = left - kSpinNanoseconds;
      const timespec span{static_cast<time_t>(asleep / 1'000'000'000),
                          static_cast<long>(asleep % 1'000'000'000)};
      nanosleep(&span, nullptr);
    }
  }

  // Counts of copies, which may wrap.
  alignas(kCacheLine) std::atomic<size_t> started_{0};
  std::atomic<bool> is_ending_{false};
  int64_t due_ = 0;
  alignas(kCacheLine) std::atomic<size_t> finished_{0};
  // Until a wait has reported it, the thread skips all copies.
  std::atomic<bool> has_failed_{false};
  edgekern_status failure_{};

  alignas(kCacheLine) Event copy_arrived_;
  Event copy_finished_;
  const double nanoseconds_per_byte_;
  CheckedFile file_;
  pthread_t thread_{};
  Copy queue_[kQueue];
};

}  // namespace
}  // namespace edgekern::detail

using edgekern::detail::Reader;
using edgekern::detail::stored_in;

edgekern_status edgekern_file_transport_open(edgekern_file_transport* file, const char* path,
                                             uint64_t bytes_per_second,
                                             edgekern_transport* transport) {
  *transport = {};
  Reader* const reader = new (stored_in<Reader>(file)) Reader(bytes_per_second);
  const edgekern_status status = reader->open(path);
  if (status.error) {
    reader->~Reader();
    edgekern_platform_log(path ? path : "", &status);
    return status;
  }
  *transport = {
      [](void* self, void* to, uint64_t offset, size_t bytes) {
        static_cast<Reader*>(self)->start(static_cast<char*>(to), offset, bytes);
        return edgekern::detail::kTransferred;
      },
      [](void* self, size_t pending) { return static_cast<Reader*>(self)->wait(pending); },
      reader,
  };
  return status;
}

void edgekern_file_transport_close(edgekern_file_transport* file) {
  stored_in<Reader>(file)->end();
  stored_in<Reader>(file)->~Reader();
}
