#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "formats/registry.h"
#include "jobs/check.h"
#include "jobs/convert.h"
#include "jobs/diff.h"
#include "jobs/inspect.h"
#include "jobs/listing.h"
#include "jobs/publish/bucket.h"
#include "jobs/publish/hub.h"
#include "jobs/record/recording_folder.h"
#include "jobs/repair.h"
#include "jobs/stats_split.h"
#include "jobs/stats_update.h"
#include "loader/statistics/export.h"
#include "python/bridge.h"
#include "python/write_options.h"

namespace robospool::python {
namespace {

/// Every job answers in JSON.
nb::object run_job(const std::function<Json()>& job) { return to_python(result_of_stoppable(job)); }

nb::object inspect(const nb::bytes& path, const std::string& options) {
  const Path source = Path::parse(view_of_bytes(path));
  const Keywords given = keywords_of(options, &Keywords::of_inspect);
  return run_job([&] { return inspection_of(describe_dataset(source, given.reading)); });
}

nb::object convert_paths(const nb::list& paths, const nb::bytes& destination, const std::string& options,
                         bool only_plans) {
  const std::vector<Path> sources = to_paths(paths);
  Keywords given = keywords_of(options, &Keywords::of_convert);
  given.writing.destination = view_of_bytes(destination);
  given.writing.only_plans = only_plans;
  return run_job([&] { return summary_json(convert(sources, given.view, given.reading, given.writing)); });
}

/// `conditions` are those that only Python knows.
nb::object convert_dataset(const OpenDataset& opened, const std::string& conditions, const nb::bytes& destination,
                           const std::string& options, bool only_plans) {
  DatasetView view = opened.view;
  view.conditions.update(parse_json(conditions));
  Keywords given = keywords_of(options, &Keywords::of_convert);
  given.writing.destination = view_of_bytes(destination);
  given.writing.only_plans = only_plans;
  return run_job([&] { return summary_json(convert(view, given.reading, given.writing)); });
}

nb::object finish(const nb::bytes& path, const nb::bytes& elsewhere, const std::string& options) {
  const LocalPath destination = view_of_bytes(path);
  const Json json = parse_json(options);
  const FinishOptions how = {view_of_bytes(elsewhere), flag_member(json, "overwrite"), resources_of(json),
                             warned_findings()};
  return run_job([&] { return summary_json(finish_folder(destination, how)); });
}

nb::object compare(const OpenDataset& left, const OpenDataset& right, const std::string& options) {
  const Keywords given = keywords_of(options, &Keywords::of_diff);
  return run_job([&] { return to_json(diff(left.dataset(), right.dataset(), given.diff, given.reading.resources)); });
}

WindowOptions window_options_of(const std::string& text) {
  WindowOptions windows;
  assign_all(options_of(windows), parse_json(text));
  return windows;
}

nb::object measure(const OpenDataset& opened, const std::vector<std::string>& features, const std::string& windows,
                   const std::string& options) {
  Keywords given = keywords_of(options, &Keywords::of_stats);
  given.stats.features = features;
  return run_job([&] {
    const DatasetPtr dataset = split_to_measure(opened.view.dataset, *given.reading.findings);
    const DatasetStatistics measured =
        measure_with_windows(dataset, given.stats, window_options_of(windows), given.reading.resources);
    report_left_out(measured, *given.reading.findings);
    return to_json(measured);
  });
}

void store_statistics(const nb::bytes& path, const std::string& options) {
  const Path source = Path::parse(view_of_bytes(path));
  const Keywords given = keywords_of(options, &Keywords::of_stats);
  run_stoppable([&] { update_statistics(source, given.stats, given.reading); });
}

nb::object export_for(const OpenDataset& opened, const std::string& consumer, const std::string& windows,
                      const std::string& options) {
  Keywords given = keywords_of(options, &Keywords::of_export);
  given.exported.consumer = consumer;
  return run_job([&] {
    const DatasetPtr dataset = split_to_measure(opened.view.dataset, *given.reading.findings);
    return export_statistics(dataset, given.exported, window_options_of(windows), given.stats.frames, given.reading);
  });
}

nb::object check_path(const nb::bytes& path, const std::string& options) {
  const Path source = Path::parse(view_of_bytes(path));
  Keywords given = keywords_of(options, &Keywords::of_check);
  given.reading.findings = std::make_shared<Findings>();  // They go in the report, and are no warnings.
  return run_job([&] { return to_json(check(source, given.check, given.reading)); });
}

nb::object check_opened(const OpenDataset& opened, const std::string& options) {
  Keywords given = keywords_of(options, &Keywords::of_check);
  given.reading.findings = std::make_shared<Findings>();
  return run_job([&] { return to_json(check(opened.dataset(), given.check, given.reading)); });
}

/// The columns of `list` that Python does not read by itself, by name.
nb::object listed_columns(const OpenDataset& opened, bool is_quick, bool is_deep, const std::string& options) {
  const Resources resources = resources_of(parse_json(options));
  return run_job([&] {
    Json columns = Json::object();
    for (const Listing& part : {list_places(opened.view), list_judgements(opened.view, {is_quick, is_deep}, resources),
                                Listing{list_digests(opened.view, resources)}}) {
      for (const ListedColumn& column : part) columns[column.name] = column.cells;
    }
    return columns;
  });
}

nb::object repair_path(const nb::bytes& path, const nb::bytes& destination, const std::string& options) {
  const Path source = Path::parse(view_of_bytes(path));
  Keywords given = keywords_of(options, &Keywords::of_repair);
  given.writing.destination = view_of_bytes(destination);
  return run_job([&] { return to_json(repair(source, given.repair, given.reading, given.writing)); });
}

nb::object bucket_push(const nb::bytes& path, const std::string& url, bool is_dry_run) {
  const Path source = Path::parse(view_of_bytes(path));
  const ReadOptions reading{.findings = warned_findings()};
  return run_job([&] { return to_json(push_to_bucket(source, url, is_dry_run, reading)); });
}

nb::object local_half_of_push(const nb::bytes& path, const std::string& url) {
  const Path source = Path::parse(view_of_bytes(path));
  const ReadOptions reading{.findings = warned_findings()};
  return run_job([&] { return describe_hub_push(source, url, reading); });
}

nb::object remote_half_of_push(const nb::bytes& path, const std::string& url, const std::string& format_card) {
  const Path source = Path::parse(view_of_bytes(path));
  const Json words = parse_json(format_card);
  const FormatCard card{text_member(words, "title"), text_member(words, "header"), text_member(words, "loading")};
  const std::shared_ptr<Findings> findings = warned_findings();
  return run_job([&] { return compare_with_hub(source, url, card, *findings); });
}

}  // namespace

void add_jobs(nb::module_& module) {
  module.def("inspect", &inspect);
  module.def("convert", &convert_paths);
  module.def("convert_dataset", &convert_dataset);
  module.def("finish", &finish);
  module.def("diff", &compare);
  module.def("stats", &measure);
  module.def("write_stats", &store_statistics);
  module.def("export_stats", &export_for);
  module.def("check", &check_path);
  module.def("check_dataset", &check_opened);
  module.def("listed_columns", &listed_columns);
  module.def("repair", &repair_path);
  module.def("push_to_bucket", &bucket_push);
  module.def("describe_hub_push", &local_half_of_push);
  module.def("compare_with_hub", &remote_half_of_push);
}

}  // namespace robospool::python
