#include <nanobind/stl/string.h>

#include "base/progress.h"
#include "base/version.h"
#include "python/callback.h"

NB_MODULE(_core, module) {
  using namespace robospool;
  using namespace robospool::python;

  // Datasets and loaders are often still alive when the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*unused*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_python_error(error);
    } catch (const RaisedInPython& raised) {
      raised.restore();
    }
  });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(&end_callbacks));
  module.attr("version") = to_text(version());
  module.def("show_progress", &Progress::enable);
  nb::class_<Progress>(module, "Progress").def(nb::init<std::string, int64_t>()).def("advance", &Progress::advance);
  add_dataset(module);
  add_jobs(module);
  add_loader(module);
  add_recorder(module);
}
