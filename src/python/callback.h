#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "python/bridge.h"

/// Calling Python from the engine's threads.
///
/// One rule keeps this free of deadlocks: the GIL is taken only in with_python(), where the engine holds no lock. So
/// nothing here needs the GIL to be copied or destroyed, and whoever waits for the engine must give the GIL up first.
namespace robospool::python {

/// A reference to a Python object that any thread may hold and drop. The object is released a little later.
using SharedObject = std::shared_ptr<PyObject>;
SharedObject share(nb::handle object);
/// Whether any is alive, and so whether the engine's threads could be waiting for the GIL.
bool has_shared_objects();

/// An exception of Python's, on its way through the engine to the caller, who gets the very object. It is no Error, so
/// nothing on the way takes it for damage.
class RaisedInPython : public std::exception {
 public:
  explicit RaisedInPython(SharedObject exception) : exception_(std::move(exception)) {}

  const char* what() const noexcept override { return "a Python function raised an exception"; }
  void restore() const;

 private:
  SharedObject exception_;
};

/// Runs `work` with the GIL, on any thread. Throws RaisedInPython, or Interrupted once the interpreter is ending.
void with_python(const std::function<void()>& work);
/// Whether this thread is inside with_python().
bool is_in_callback();

/// For atexit: waits for the calls in progress and refuses later ones, since Python would end their threads abruptly.
void end_callbacks();

}  // namespace robospool::python
