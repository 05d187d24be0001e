#include "python/callback.h"

#include <atomic>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <pthread.h>

#include "base/fork_safe_mutex.h"

namespace robospool::python {
namespace {

std::atomic<int64_t> shared_objects = 0;
std::atomic<bool> is_ending = false;
std::atomic<int> calls_in_process = 0;
thread_local int calls_in_thread = 0;

/// A child has only the thread that forked.
const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { calls_in_process = calls_in_thread; });

/// Counts as a use of the interpreter, which end_callbacks() waits for.
struct CallInProgress {
  CallInProgress() {
    ++calls_in_process;
    ++calls_in_thread;
  }
  CallInProgress(const CallInProgress&) = delete;
  ~CallInProgress() {
    --calls_in_thread;
    --calls_in_process;
  }
};

struct DroppedObjects {
  ForkSafeMutex mutex;
  std::vector<PyObject*> objects;
};

DroppedObjects& dropped() {
  static auto* const instance = new DroppedObjects;  // Threads may outlive the statics.
  return *instance;
}

/// Needs the GIL.
int release_dropped(void* /*unused*/) {
  std::vector<PyObject*> objects;
  {
    const std::lock_guard lock(dropped().mutex);
    objects.swap(dropped().objects);
  }
  for (PyObject* object : objects) Py_DECREF(object);
  return 0;
}

void drop_later(PyObject* object) {
  --shared_objects;
  const CallInProgress call;
  if (is_ending) return;
  {
    const std::lock_guard lock(dropped().mutex);
    dropped().objects.push_back(object);
  }
  // It fails only if Python's queue is full. The next call then releases this object too.
  Py_AddPendingCall(release_dropped, nullptr);
}

}  // namespace

SharedObject share(nb::handle object) {
  ++shared_objects;
  return {object.inc_ref().ptr(), drop_later};
}

bool has_shared_objects() { return shared_objects > 0; }

void RaisedInPython::restore() const { PyErr_SetObject(nb::handle(exception_.get()).type().ptr(), exception_.get()); }

void with_python(const std::function<void()>& work) {
  const CallInProgress call;
  if (is_ending) throw Error(ErrorKind::Interrupted, "Python is ending");
  const nb::gil_scoped_acquire gil;
  try {
    work();
  } catch (const nb::python_error& error) {
    throw RaisedInPython(share(error.value()));
  }
}

bool is_in_callback() { return calls_in_thread > 0; }

void end_callbacks() {
  is_ending = true;
  while (calls_in_process > calls_in_thread) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const WithoutGil unlocked;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace robospool::python
