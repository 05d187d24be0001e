#include "jobs/record/recorder.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "model/feature_json.h"
#include "python/bridge.h"
#include "python/write_options.h"

namespace robospool::python {
namespace {

/// From {name: (dtype, bytes or a contiguous array)}, which must outlive the result.
Values values_of(nb::handle given) {
  Values values;
  for (const auto [name, entry] : nb::cast<nb::dict>(given)) {
    Value& value = values[nb::cast<std::string>(name)];
    value.dtype = parse_dtype(nb::cast<std::string>(entry[0])).value_or(DType::Other);
    if (!is_number(value.dtype)) {
      value.bytes = view_of_bytes(nb::cast<nb::bytes>(entry[1]));
      continue;
    }
    const auto array = nb::cast<nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>(entry[1], /*convert=*/false);
    value.shape.assign(array.shape_ptr(), array.shape_ptr() + array.ndim());
    value.bytes = {static_cast<const char*>(array.data()), array.nbytes()};
  }
  return values;
}

std::unique_ptr<Recorder> start(const nb::bytes& destination, const std::string& text) {
  const Json json = parse_json(text);
  const WriteOptions writing = write_options_of(view_of_bytes(destination), json);
  RecordOptions options = {.destination = writing.destination,
                           .target = writing.target,
                           .fps = number_member(json, "fps"),
                           .robot_type = text_member(json, "robot_type"),
                           .split = text_member(json, "split"),
                           .coding = writing.coding,
                           .append = flag_member(json, "append"),
                           .overwrite = writing.overwrite,
                           .findings = writing.findings};
  options.resources = {writing.resources.threads, size_member(json, "memory").value_or(options.resources.memory)};
  for (const Json& feature : member(json, "features")) options.features.push_back(feature_from_json(feature));
  return result_of_stoppable([&] { return std::make_unique<Recorder>(options); });
}

/// On the caller's own thread, to spare a control loop the wait for another. It waits for one run of pictures at most.
void add_step(Recorder& self, const nb::dict& step) {
  const Values values = values_of(step);
  const WithoutGil unlocked;
  self.add_step(values);
}

void save_episode(Recorder& self, const nb::dict& fields) {
  const Values values = values_of(fields);
  run_stoppable([&] { self.save_episode(values); });
}

void add_episode(Recorder& self, const nb::list& given, const nb::dict& fields, const nb::dict& files) {
  std::vector<Values> steps;
  for (const nb::handle step : given) steps.push_back(values_of(step));
  const Values values = values_of(fields);
  std::map<std::string, Path> videos;
  for (const auto [name, file] : files) {
    videos[nb::cast<std::string>(name)] = Path::parse(view_of_bytes(nb::cast<nb::bytes>(file)));
  }
  run_stoppable([&] { self.add_episode(steps, values, videos); });
}

void copy_episode(Recorder& self, const OpenDataset& source, int64_t episode, const nb::dict& fields) {
  const Values values = values_of(fields);
  run_stoppable([&] { self.copy_episode(source.view, episode, values); });
}

nb::object close(Recorder& self) {
  const std::optional<WriteSummary> summary = result_of_stoppable([&] { return self.close(); });
  return summary ? to_python(summary_json(*summary)) : nb::none();
}

}  // namespace

void add_recorder(nb::module_& module) {
  nb::class_<Recorder>(module, "Recorder")
      .def("describe", [](const Recorder& self) { return describe(self.info()); })
      .def("is_closed", &Recorder::is_closed)
      .def("episode_count", &Recorder::episode_count)
      .def("step_count", &Recorder::step_count)
      .def("add_step", &add_step)
      .def("save_episode", &save_episode)
      .def("discard_episode", &Recorder::discard_episode)
      .def("add_episode", &add_episode)
      .def("copy_episode", &copy_episode)
      .def("replaces_dataset", &Recorder::replaces_dataset)
      .def("abandon", &Recorder::abandon)
      .def("close", &close);
  module.def("record", &start);
}

}  // namespace robospool::python
