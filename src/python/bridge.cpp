#include "python/bridge.h"

#include <chrono>
#include <future>
#include <mutex>
#include <utility>

#include <nanobind/ndarray.h>
#include <unistd.h>

#include "base/fork_safe_mutex.h"
#include "base/interrupt.h"
#include "base/text.h"

namespace robospool::python {
namespace {

struct WaitingFindings {
  ForkSafeMutex mutex;
  std::vector<Finding> findings;
};

WaitingFindings& waiting() {
  static auto* const instance = new WaitingFindings;  // Threads may outlive the statics.
  return *instance;
}

nb::object errors_module() { return nb::module_::import_("robospool._errors"); }

nb::dict fields_of(const Place& place, const std::string& code, const std::string& advice) {
  const auto text_or_none = [](const std::string& text) { return text.empty() ? nb::none() : to_text(text); };
  nb::dict fields;
  fields["file"] = text_or_none(place.file);
  fields["episode"] = to_python(or_null(place.episode));
  fields["step"] = to_python(or_null(place.step));
  fields["feature"] = text_or_none(place.feature);
  fields["code"] = text_or_none(code);
  fields["advice"] = text_or_none(advice);
  return fields;
}

const char* class_name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Usage:
      return "UsageError";
    case ErrorKind::Missing:
      return "MissingError";
    case ErrorKind::Unsupported:
      return "UnsupportedError";
    case ErrorKind::Corrupt:
      return "CorruptError";
    case ErrorKind::Io:
      return "StorageError";
    case ErrorKind::Interrupted:
      break;
  }
  return "Error";
}

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const Code code = dtype == DType::Bool    ? Code::Bool
                    : is_float(dtype)       ? Code::Float
                    : dtype >= DType::UInt8 ? Code::UInt
                                            : Code::Int;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * byte_width(dtype)), 1};
}

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // At exit Python ends a daemon thread by unwinding it, which would abort the process here. So the thread sleeps
    // until the process is gone.
    for (;;) pause();
  }
}

void run_stoppable(const std::function<void()>& work) {
  // Python runs signal handlers only on its main thread, so that one must stay free to look for them.
  StopScope::Flag stop = false;
  std::future<void> done = std::async(std::launch::async, [&] {
    const StopScope scope(&stop);
    work();
  });
  const auto wait_a_little = [&] {
    const WithoutGil unlocked;
    return done.wait_for(kLookForSignalsEvery) == std::future_status::ready;
  };
  while (!wait_a_little()) {
    if (!stop && PyErr_CheckSignals() != 0) stop = true;
  }
  if (stop) throw nb::python_error();
  std::exception_ptr warning;
  try {
    raise_warnings();
  } catch (const nb::python_error&) {
    warning = std::current_exception();  // A filter made the warning an error. An error of the job's own comes first.
  }
  done.get();
  if (warning) std::rethrow_exception(warning);
}

std::shared_ptr<Findings> warned_findings() {
  return std::make_shared<Findings>([&queue = waiting()](const Finding& finding) {
    const std::lock_guard lock(queue.mutex);
    queue.findings.push_back(finding);
  });
}

void raise_warnings() {
  std::vector<Finding> findings;
  {
    const std::lock_guard lock(waiting().mutex);
    findings.swap(waiting().findings);
  }
  for (const Finding& finding : findings) {
    errors_module().attr("warn")(to_text(printable(to_string(finding))),
                                 **fields_of(finding.place, finding.code, finding.repair));
  }
}

void set_python_error(const Error& error) {
  const nb::object type = errors_module().attr(class_name(error.kind()));
  const nb::object raised =
      type(to_text(printable(error.what())), **fields_of(error.place(), error.code(), error.advice()));
  PyErr_SetObject(type.ptr(), raised.ptr());
}

nb::object to_text(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal(decoded);
}

nb::object to_python(const Json& json) {
  if (json.is_object()) {
    nb::dict object;
    for (const auto& [key, value] : json.items()) object[to_text(key)] = to_python(value);
    return object;
  }
  if (json.is_array()) {
    nb::list list;
    for (const Json& value : json) list.append(to_python(value));
    return list;
  }
  if (json.is_string()) return to_text(json.get_ref<const std::string&>());
  if (json.is_boolean()) return nb::bool_(json.get<bool>());
  if (json.is_number_unsigned()) return nb::int_(json.get<uint64_t>());
  if (json.is_number_integer()) return nb::int_(json.get<int64_t>());
  if (json.is_number_float()) return nb::float_(json.get<double>());
  return nb::none();
}

nb::object to_numpy(const Bytes& bytes, DType dtype, const Shape& shape) {
  const nb::capsule owner(new Bytes(bytes), [](void* held) noexcept { delete static_cast<Bytes*>(held); });
  const std::vector<size_t> sizes(shape.begin(), shape.end());
  return nb::ndarray<nb::numpy>(bytes->mutable_data(), sizes.size(), sizes.data(), owner, nullptr, dlpack_type(dtype))
      .cast();
}

std::vector<Path> to_paths(const nb::list& paths) {
  std::vector<Path> parsed;
  for (const nb::handle path : paths) parsed.push_back(Path::parse(view_of_bytes(nb::cast<nb::bytes>(path))));
  return parsed;
}

std::optional<int64_t> size_member(const Json& options, std::string_view key) {
  const Json& size = member(options, key);
  return size.is_string() ? parse_size(size.get<std::string>()) : integer_member(options, key);
}

Resources resources_of(const Json& options) {
  Resources resources;
  assign_known(options_of(resources), options);
  resources.validate();
  return resources;
}

Keywords keywords_of(const std::string& text, Keywords::Table table) {
  Keywords keywords;
  assign_all((keywords.*table)(), parse_json(text));
  keywords.reading.resources.validate();
  keywords.grant = Budget::memory().grant(keywords.reading.resources.memory);
  keywords.writing.resources = keywords.reading.resources;
  keywords.writing.findings = keywords.reading.findings = warned_findings();
  return keywords;
}

}  // namespace robospool::python
