#include "transport.h"

#include "system.h"

namespace {

// Makes each copy as late as the interface allows, and until then fills its place with NaN. So a
// step that reads too early gives wrong results, and one that writes there is caught.
class Late {
 public:
  // With more than `room` copies in flight, the oldest is made early.
  edgekern_transport around(const edgekern_transport& inner, size_t room) {
    inner_ = inner;
    room_ = room;
    queue_ = static_cast<Copy*>(machine::take_memory(room * sizeof(Copy)));
    return {[](void* self, auto... copy) { return static_cast<Late*>(self)->start({copy...}); },
            [](void* self, size_t pending) { return static_cast<Late*>(self)->wait(pending); },
            this};
  }

 private:
  static constexpr unsigned char kPoison = 0xff;

  struct Copy {
    void* to;
    uint64_t offset;
    size_t bytes;
  };

  edgekern_status start(const Copy& copy) {
    const edgekern_status status = wait(room_ - 1);
    if (status.error) return status;
    __builtin_memset(copy.to, kPoison, copy.bytes);
    queue_[started_++ % room_] = copy;
    return status;
  }

  edgekern_status wait(size_t pending) {
    edgekern_status status{};
    while (!status.error && started_ - made_ > pending) status = make(queue_[made_++ % room_]);
    if (status.error) made_ = started_;
    return status;
  }

  edgekern_status make(const Copy& copy) const {
    for (size_t i = 0; i < copy.bytes; ++i) {
      if (static_cast<unsigned char*>(copy.to)[i] != kPoison) {
        return {EDGEKERN_INTERNAL, "a transfer's buffer was written before its wait", -1, 0};
      }
    }
    const edgekern_status status = inner_.start(inner_.context, copy.to, copy.offset, copy.bytes);
    return status.error ? status : inner_.wait(inner_.context, 0);
  }

  edgekern_transport inner_;
  Copy* queue_;
  size_t room_, started_, made_;
};

}  // namespace

const edgekern_transport* requested_transport() {
  static Late late;
  static edgekern_transport transport;
  struct {
    uint64_t bytes_per_second, late_copies;
  } request;
  machine::receive(&request, sizeof request);
  transport = machine::transport(request.bytes_per_second);
  if (request.late_copies) {
    transport = late.around(transport, static_cast<size_t>(request.late_copies));
  }
  return &transport;
}
