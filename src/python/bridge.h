#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <nanobind/nanobind.h>

#include "base/bytes.h"
#include "python/keywords.h"
#include "views/dataset_view.h"

/// robospool._core, the private module below the package. Signatures, defaults and documentation are Python's part:
/// options arrive here as JSON text and paths as bytes. An Error that leaves a call becomes a robospool.Error.
namespace robospool::python {

inline constexpr auto kLookForSignalsEvery = std::chrono::milliseconds(50);

namespace nb = nanobind;

void add_dataset(nb::module_& module);
void add_jobs(nb::module_& module);
void add_loader(nb::module_& module);
void add_recorder(nb::module_& module);

/// `_core.Dataset`, which a robospool.Dataset holds as `_core`.
struct OpenDataset {
  const Dataset& dataset() const { return *view.dataset; }

  DatasetView view;
};

/// What `inspect --json` has, plus the task table, the root and each feature's position in the schema.
nb::object describe(const DatasetInfo& info);

/// Gives up the GIL while it lives. Unlike nanobind's, it lets the interpreter end meanwhile under a daemon thread.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

/// Runs `work` without the GIL, so it must not touch Python, and then raises the warnings that are waiting. If a signal
/// handler raises meanwhile, as Ctrl-C's does, `work` stops at its next check_interrupt() and that exception follows.
void run_stoppable(const std::function<void()>& work);

template <typename Work>
std::invoke_result_t<Work> result_of_stoppable(const Work& work) {
  std::optional<std::invoke_result_t<Work>> result;
  run_stoppable([&] { result.emplace(work()); });
  return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access): run_stoppable() throws otherwise.
}

/// Each finding, from whatever thread, waits to become a robospool.DataWarning at the next raise_warnings().
std::shared_ptr<Findings> warned_findings();
void raise_warnings();

/// Sets the Python exception for `error`.
void set_python_error(const Error& error);

/// Bytes that are not UTF-8 become lone surrogates, as in Python's file names.
nb::object to_text(std::string_view text);
nb::object to_python(const Json& json);
/// A writable array over `bytes`, which nothing else may use.
nb::object to_numpy(const Bytes& bytes, DType dtype, const Shape& shape);

inline std::string_view view_of_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
std::vector<Path> to_paths(const nb::list& paths);

/// The options of one call, from its keywords as JSON text. Findings become warnings. Throws Usage for a keyword that
/// is not in `table`.
Keywords keywords_of(const std::string& text, Keywords::Table table);
/// From the members "threads" and "memory".
Resources resources_of(const Json& options);
/// Bytes, from a number or from text such as "2GB".
std::optional<int64_t> size_member(const Json& options, std::string_view key);

}  // namespace robospool::python
