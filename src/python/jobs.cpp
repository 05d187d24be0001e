#include <nanobind/stl/string.h>

#include "formats/registry.h"
#include "jobs/check.h"
#include "jobs/convert.h"
#include "jobs/diff.h"
#include "jobs/inspect.h"
#include "jobs/record/recording_folder.h"
#include "jobs/repair.h"
#include "jobs/stats_export.h"
#include "jobs/stats_update.h"
#include "python/bridge.h"
#include "python/write_options.h"

namespace robospool::python {
namespace {

/// Every job answers in JSON.
nb::object run_job(const std::function<Json()>& job) { return to_python(result_of_stoppable(job)); }

nb::object inspect(const nb::bytes& path, const std::string& options) {
  const Path source = Path::parse(view_of_bytes(path));
  return run_job([&] { return inspection_of(describe_dataset(source, read_options_of(parse_json(options)))); });
}

nb::object convert_paths(const nb::list& paths, const nb::bytes& destination, const std::string& view,
                         const std::string& options) {
  const std::vector<Path> sources = to_paths(paths);
  const Json json = parse_json(options);
  const WriteOptions writing = write_options_of(view_of_bytes(destination), json);
  ReadOptions reading = read_options_of(json);
  reading.findings = writing.findings;
  return run_job(
      [&] { return summary_json(convert(sources, view_options_from_json(parse_json(view)), reading, writing)); });
}

nb::object finish(const nb::bytes& path, const std::string& options) {
  const LocalPath destination = view_of_bytes(path);
  return run_job(
      [&] { return summary_json(finish_folder(destination, resources_of(parse_json(options)), warned_findings())); });
}

nb::object compare(const OpenDataset& left, const OpenDataset& right, const std::string& options) {
  const Json json = parse_json(options);
  const DiffOptions how = {number_member(json, "min_psnr"), flag_member(json, "exact")};
  return run_job([&] { return to_json(diff(*left.dataset, *right.dataset, how, resources_of(json))); });
}

StatsOptions stats_options_of(const Json& options) {
  return {texts_member(options, "features"), integer_member(options, "frames").value_or(StatsOptions().frames)};
}

nb::object measure(const OpenDataset& opened, const std::string& options) {
  const Json json = parse_json(options);
  return run_job([&] {
    const DatasetStatistics measured = measure_dataset(*opened.dataset, stats_options_of(json), resources_of(json));
    report_left_out(measured, *warned_findings());
    return to_json(measured);
  });
}

void store_statistics(const nb::bytes& path, const std::string& options) {
  const Json json = parse_json(options);
  const Path source = Path::parse(view_of_bytes(path));
  run_stoppable([&] { update_statistics(source, stats_options_of(json), read_options_of(json)); });
}

nb::object export_for(const OpenDataset& opened, const std::string& options) {
  const Json json = parse_json(options);
  const ExportOptions how = {text_member(json, "consumer"), text_member(json, "action"), text_member(json, "state")};
  return run_job([&] { return export_statistics(*opened.dataset, how, read_options_of(json)); });
}

nb::object examine(const nb::bytes& path, const std::string& options) {
  const Json json = parse_json(options);
  const Path source = Path::parse(view_of_bytes(path));
  ReadOptions reading = read_options_of(json);
  reading.findings = std::make_shared<Findings>();
  return run_job(
      [&] { return to_json(check(source, {flag_member(json, "deep"), texts_member(json, "ignore")}, reading)); });
}

nb::object mend(const nb::bytes& path, const nb::bytes& destination, const std::string& options) {
  const Json json = parse_json(options);
  const Path source = Path::parse(view_of_bytes(path));
  const WriteOptions writing = write_options_of(view_of_bytes(destination), json);
  RepairOptions choices;
  ReadOptions reading = read_options_of(json);
  assign_known(repair_options(choices, reading), json);
  return run_job([&] { return to_json(repair(source, choices, reading, writing)); });
}

}  // namespace

void add_jobs(nb::module_& module) {
  module.def("inspect", &inspect);
  module.def("convert", &convert_paths);
  module.def("finish", &finish);
  module.def("diff", &compare);
  module.def("stats", &measure);
  module.def("write_stats", &store_statistics);
  module.def("export_stats", &export_for);
  module.def("check", &examine);
  module.def("repair", &mend);
}

}  // namespace robospool::python
