// Streams, events and graphs. All work is a node that waits for other nodes.
//
// A node runs only when the host waits for it or for something after it. What it waits for in
// other streams runs before what it follows in its own, so that a missing dependency shows.
#include <algorithm>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "runtime.h"

namespace sim {

struct Node {
  Action action;
  std::vector<std::shared_ptr<Node>> after;
  u64 serial;
  bool done = false, queried = false;
};
using NodePointer = std::shared_ptr<Node>;

struct Capture {
  std::vector<NodePointer> nodes;
  cudaStream_t origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  bool invalid = false, ended = false;
};

}  // namespace sim

struct CUstream_st {
  bool blocking = true, destroyed = false;
  sim::NodePointer last, last_captured;
  std::shared_ptr<sim::Capture> capture;
};

struct CUevent_st {
  bool timed;
  sim::NodePointer node;
  std::shared_ptr<sim::Capture> capture;
  // Simulated instructions stand in for time.
  std::shared_ptr<sim::u64> time;
};

struct CUgraph_st {
  std::vector<sim::NodePointer> nodes;
};
struct CUgraphExec_st : CUgraph_st {};

namespace sim {
namespace {

auto& legacy_stream = *new CUstream_st;
auto& per_thread_stream = *new CUstream_st;
auto& streams = *new std::set<cudaStream_t>{&legacy_stream, &per_thread_stream};
auto& handles = *new std::set<const void*>;
u64 next_serial = 0;
thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

CUstream_st& stream_of(cudaStream_t handle) {
  if (!handle || handle == cudaStreamLegacy) return legacy_stream;
  if (handle == cudaStreamPerThread) return per_thread_stream;
  if (!streams.contains(handle) || handle->destroyed)
    fail(cudaErrorInvalidResourceHandle, "no such stream");
  return *handle;
}

template <class T>
T& object_of(T* handle) {
  if (!handles.contains(handle)) fail(cudaErrorInvalidResourceHandle, "no such event or graph");
  return *handle;
}

template <class T>
void create(T** handle, T value) {
  handles.insert(*handle = new T(std::move(value)));
}

template <class T>
void destroy(T* handle) {
  handles.erase(&object_of(handle));
  delete handle;
}

[[noreturn]] void spoil(Capture& capture, cudaError_t code, const char* why) {
  capture.invalid = true;
  fail(code, "%s", why);
}

NodePointer make_node(Action action, std::vector<NodePointer> after) {
  std::erase(after, nullptr);
  return std::make_shared<Node>(std::move(action), std::move(after), next_serial++);
}

// Adds a node that follows the stream's work, and `others`.
NodePointer append(CUstream_st& stream, Action action, std::vector<NodePointer> others = {}) {
  if (Capture* capture = stream.capture.get()) {
    if (capture->invalid) fail(cudaErrorStreamCaptureInvalidated, "the capture has already failed");
    others.insert(others.begin(), stream.last_captured);
    return stream.last_captured = capture->nodes.emplace_back(make_node(std::move(action), others));
  }
  others.insert(others.begin(), stream.last);
  if (&stream == &legacy_stream) {
    for (cudaStream_t other : streams) {
      if (!other->blocking) continue;
      if (other->capture) {
        spoil(*other->capture, cudaErrorStreamCaptureImplicit,
              "the default stream would wait for a capture");
      }
      others.push_back(other->last);
    }
  } else if (stream.blocking) {
    others.push_back(legacy_stream.last);
  }
  return stream.last = make_node(std::move(action), others);
}

void complete(const NodePointer& goal) {
  std::vector<NodePointer> stack{goal};
  while (goal && !stack.empty()) {
    const NodePointer node = stack.back();
    if (!node->after.empty()) {
      stack.push_back(node->after.back());
      node->after.pop_back();
      continue;
    }
    stack.pop_back();
    node->done = true;
    try {
      if (const Action action = std::exchange(node->action, nullptr)) action();
    } catch (const Fault& fault) {
      break_device(fault);
    }
  }
}

// The first query of unfinished work finds it unfinished, and the next finds it done.
void query(const NodePointer& node) {
  if (node && !node->done && !std::exchange(node->queried, true))
    fail(cudaErrorNotReady, "not ready");
  complete(node);
}

CUevent_st& uncaptured(cudaEvent_t handle) {
  CUevent_st& event = object_of(handle);
  if (event.capture)
    spoil(*event.capture, cudaErrorCapturedEvent, "the event was last recorded in a capture");
  return event;
}

CUstream_st& uncaptured(cudaStream_t handle) {
  CUstream_st& stream = stream_of(handle);
  if (stream.capture)
    spoil(*stream.capture, cudaErrorStreamCaptureUnsupported, "the stream is capturing");
  return stream;
}

void wait_for_event(CUstream_st& stream, CUevent_st& event) {
  if (!event.node) return;
  if (event.capture && event.capture->ended)
    fail(cudaErrorInvalidValue, "the event's capture has ended");
  if (event.capture && !stream.capture) {
    if (&stream == &legacy_stream) {
      spoil(*event.capture, cudaErrorStreamCaptureImplicit,
            "the default stream cannot join a capture");
    }
    stream.capture = event.capture;
  }
  if (event.capture != stream.capture) {
    spoil(*stream.capture, cudaErrorStreamCaptureIsolation,
          "the event is from outside the capture");
  }
  append(stream, nullptr, {event.node});
}

bool is_joined(const Capture& capture) {
  std::set<Node*> reached{capture.origin->last_captured.get()};
  for (auto node = capture.nodes.rbegin(); node != capture.nodes.rend(); ++node) {
    if (reached.contains(node->get())) {
      for (const NodePointer& earlier : (*node)->after) reached.insert(earlier.get());
    } else if ((*node)->action) {
      return false;
    }
  }
  return true;
}

cudaGraph_t end_capture(CUstream_st& origin) {
  const std::shared_ptr<Capture> capture = origin.capture;
  if (!capture) fail(cudaErrorIllegalState, "the stream is not capturing");
  if (capture->origin != &origin)
    fail(cudaErrorStreamCaptureUnmatched, "another stream began the capture");
  const bool joined = is_joined(*capture);
  capture->ended = true;
  for (cudaStream_t stream : streams) {
    if (stream->capture != capture) continue;
    stream->capture = nullptr;
    stream->last_captured = nullptr;
  }
  if (capture->invalid) fail(cudaErrorStreamCaptureInvalidated, "a call failed during the capture");
  if (!joined) fail(cudaErrorStreamCaptureUnjoined, "a stream was not joined to the first");
  cudaGraph_t graph;
  create(&graph, {capture->nodes});
  return graph;
}

void launch_graph(const CUgraph_st& graph, CUstream_st& stream) {
  const NodePointer start = append(stream, nullptr);
  std::map<Node*, NodePointer> copies;
  std::vector<NodePointer> all;
  for (const NodePointer& node : graph.nodes) {
    std::vector<NodePointer> after{start};
    for (const NodePointer& earlier : node->after) after.push_back(copies.at(earlier.get()));
    all.push_back(copies[node.get()] = make_node(node->action, after));
  }
  append(stream, nullptr, all);
  ++counters.graph_launches;
}

}  // namespace

void enqueue(cudaStream_t stream, Action action) { append(stream_of(stream), std::move(action)); }

bool is_capturing(cudaStream_t stream) { return stream_of(stream).capture != nullptr; }

void synchronize(cudaStream_t handle) {
  CUstream_st& stream = uncaptured(handle);
  refuse_during_capture();
  ++counters.synchronizations;
  complete(append(stream, nullptr));
}

void synchronize_device() {
  std::vector<NodePointer> tails;
  for (cudaStream_t stream : streams) {
    if (stream->capture)
      spoil(*stream->capture, cudaErrorStreamCaptureUnsupported, "a stream is capturing");
    if (stream->last) tails.push_back(stream->last);
  }
  std::ranges::sort(tails, {}, &Node::serial);
  ++counters.synchronizations;
  complete(make_node(nullptr, tails));
  std::erase_if(streams, [](cudaStream_t stream) { return stream->destroyed; });
}

void refuse_during_capture() {
  if (thread_mode == cudaStreamCaptureModeRelaxed) return;
  for (cudaStream_t stream : streams) {
    Capture* capture = stream->capture.get();
    if (!capture || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    if (capture->thread == std::this_thread::get_id() ||
        (capture->mode == cudaStreamCaptureModeGlobal && thread_mode == capture->mode)) {
      spoil(*capture, cudaErrorStreamCaptureUnsupported, "a capture forbids this call");
    }
  }
}

void forget_work() {
  for (cudaStream_t stream : streams) *stream = {stream->blocking, stream->destroyed};
}

}  // namespace sim

using namespace sim;

extern "C" {

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  RUNTIME_CALL(streams.insert(*stream = new CUstream_st{!(flags & cudaStreamNonBlocking)}));
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  RUNTIME_CALL(if (&stream_of(stream) != stream)
                   fail(cudaErrorInvalidResourceHandle, "it is a default stream");
               stream->destroyed = true);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { RUNTIME_CALL(synchronize(stream)); }
cudaError_t cudaDeviceSynchronize() { RUNTIME_CALL(synchronize_device()); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { RUNTIME_CALL(query(uncaptured(stream).last)); }

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  RUNTIME_CALL(enqueue(stream, [function, data] { function(data); }));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  RUNTIME_CALL(create(event, {!(flags & cudaEventDisableTiming)}));
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { RUNTIME_CALL(destroy(event)); }

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t stream) {
  return enter(__func__, [&] {
    CUevent_st& event = object_of(handle);
    const auto time = event.time = std::make_shared<u64>();
    const Action note_time = [time] {
      *time = counters.instructions + counters.copied_bytes / 128;
    };
    event.node = append(stream_of(stream), is_capturing(stream) ? nullptr : note_time);
    event.capture = stream_of(stream).capture;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  RUNTIME_CALL(wait_for_event(stream_of(stream), object_of(event)));
}

cudaError_t cudaEventQuery(cudaEvent_t event) { RUNTIME_CALL(query(uncaptured(event).node)); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  RUNTIME_CALL(refuse_during_capture(); ++counters.synchronizations;
               complete(uncaptured(event).node));
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return enter(__func__, [&] {
    for (const CUevent_st& event : {uncaptured(start), uncaptured(end)}) {
      if (!event.timed || !event.node) fail(cudaErrorInvalidResourceHandle, "an event has no time");
      if (!event.node->done) fail(cudaErrorNotReady, "not ready");
    }
    *milliseconds = 1e-6 * (i64(*end->time - *start->time) + 1);
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return enter(__func__, [&] {
    CUstream_st& stream = stream_of(handle);
    if (&stream == &legacy_stream)
      fail(cudaErrorStreamCaptureUnsupported, "the default stream cannot capture");
    if (stream.capture) fail(cudaErrorIllegalState, "the stream is already capturing");
    stream.capture = std::make_shared<Capture>(std::vector<NodePointer>{}, &stream, mode);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = nullptr;
  // A planted failure leaves no capture behind, as a real one would not.
  const int planted = planted_failure(__func__);
  RUNTIME_CALL(const cudaGraph_t made = end_capture(stream_of(stream));
               if (planted) fail(cudaError_t(planted), "a test planted this failure");
               *graph = made);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return enter(__func__, [&] {
    const Capture* capture = stream_of(stream).capture.get();
    *status = !capture           ? cudaStreamCaptureStatusNone
              : capture->invalid ? cudaStreamCaptureStatusInvalidated
                                 : cudaStreamCaptureStatusActive;
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  RUNTIME_CALL(std::swap(*mode, thread_mode));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* runnable, cudaGraph_t graph, unsigned long long) {
  RUNTIME_CALL(create(runnable, {object_of(graph)}));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* runnable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(runnable, graph, flags);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graph, cudaStream_t stream) {
  RUNTIME_CALL(object_of(graph); stream_of(stream));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  RUNTIME_CALL(launch_graph(object_of(graph), uncaptured(stream)));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { RUNTIME_CALL(destroy(graph)); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { RUNTIME_CALL(destroy(graph)); }
}
