#include "loader/loader.h"

#include <optional>
#include <thread>
#include <utility>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "loader/element_match.h"
#include "loader/relative.h"
#include "loader/start_notation.h"
#include "loader/statistics/groups.h"
#include "loader/statistics/window_statistics.h"
#include "python/callback.h"
#include "python/values.h"

namespace robospool::python {
namespace {

/// By default the processes on one machine share what one would take.
LoaderOptions loader_options_of(const std::string& keywords, int64_t processes_here) {
  LoaderOptions options;
  options.resources.threads = std::max<int64_t>(options.resources.threads / processes_here, 1);
  options.resources.memory /= processes_here;
  assign_all(options_of(options), parse_json(keywords));
  options.resources.validate();
  return options;
}

/// `how` has "starts", which is {"rules", "weights"} and names no file, and by feature "relative" and "scalings", each
/// [centre, spread, limit].
Source source_of(const OpenDataset& opened, const Json& how) {
  const Json& starts = how.at("starts");
  Source source{.dataset = opened.view.dataset, .starts = parse_starts(opened.dataset(), starts.at("rules"), 1)};
  source.starts.weights = text_member(starts, "weights");
  for (const auto& [name, scaling] : member(how, "scalings").items()) {
    source.scalings[name] = {scaling.at(0), scaling.at(1), scaling.at(2)};
  }
  for (const auto& [name, rule] : how.at("relative").items()) {
    source.relative[name] = std::make_shared<const RelativeRule>(opened.dataset().schema(), name, rule);
  }
  return source;
}

std::vector<Source> sources_of(const std::vector<OpenDataset>& datasets, const Json& how) {
  std::vector<Source> sources;
  sources.reserve(datasets.size());
  for (const OpenDataset& opened : datasets) sources.push_back(source_of(opened, how.at(sources.size())));
  return sources;
}

nb::object error_to_python(const Error& error) {
  set_python_error(error);
  return nb::borrow(nb::python_error().value());
}

/// Makes dicts of batches, with what is the same for all of them looked up once.
class Unpacker {
 public:
  explicit Unpacker(const BatchLayout& layout) {
    for (const BatchLayout::Column& column : layout.columns()) names_.push_back(to_text(column.name));
  }

  nb::dict operator()(const Batch& batch) const {
    nb::dict arrays;
    for (size_t i = 0; i < names_.size(); ++i) {
      const BatchColumn& column = batch.columns[i];
      arrays[names_[i]] = column.numbers ? to_numpy(column.numbers, column.dtype, column.shape) : objects_of(column);
    }
    return arrays;
  }

 private:
  nb::object objects_of(const BatchColumn& column) const {
    nb::list values;
    for (const SharedText& text : column.texts) values.append(to_text(*text));
    for (const ArrayPtr& row : column.others) values.append(column_to_python(row)[0]);
    const nb::object flat = from_iterable_(values, object_type_, values.size());
    return column.shape.size() == 1 ? flat : flat.attr("reshape")(column.shape);
  }

  std::vector<nb::object> names_;
  nb::object from_iterable_ = nb::module_::import_("numpy").attr("fromiter");
  nb::object object_type_ = nb::module_::import_("numpy").attr("dtype")("O");
};

std::vector<int64_t> cache_counts_of(const Gatherer& gatherer) {
  const auto [hits, misses, bytes, limit] = gatherer.pictures().counts();
  return {hits, misses, bytes, limit};
}

class BoundGatherer {
 public:
  BoundGatherer(const OpenDataset& opened, const std::string& keywords, int cache_memory)
      : gatherer_(result_of_stoppable([&] {
          LoaderOptions options = loader_options_of(keywords, 1);
          options.batch.positions = false;
          options.cache.shared_memory = cache_memory;
          return std::make_unique<const Gatherer>(std::vector<Source>{{opened.view.dataset}}, options.batch,
                                                  options.resources.memory, options.cache);
        })),
        unpack_(gatherer_->layout()) {}

  nb::dict gather(const std::vector<int64_t>& episodes, const std::vector<int64_t>& steps, int threads) const {
    std::vector<Sample> samples;
    samples.reserve(episodes.size());
    for (size_t i = 0; i < episodes.size(); ++i) samples.push_back({episodes[i], steps.at(i)});
    return unpack_(result_of_stoppable([&] { return gatherer_->gather(std::move(samples), threads); }));
  }

  std::vector<int64_t> cache_counts() const { return cache_counts_of(*gatherer_); }

 private:
  std::unique_ptr<const Gatherer> gatherer_;
  Unpacker unpack_;
};

class BoundPass {
 public:
  BoundPass(const std::shared_ptr<const Loader>& loader, Position start)
      : loader_(loader),
        pass_(std::make_unique<Pass>(loader, std::move(start))),
        unpack_(loader->gatherer().layout()) {}
  BoundPass(const BoundPass&) = delete;
  ~BoundPass() { stop(); }

  nb::object next(const nb::callable& note_damage) {
    const auto wait_a_little = [&] {
      const WithoutGil unlocked;
      return pass_->wait(kLookForSignalsEvery);
    };
    for (bool is_ready = briefly([&] { return pass_->wait({}); }); !is_ready; is_ready = wait_a_little()) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    raise_warnings();
    const std::optional<Pass::Step> step = briefly([&] { return pass_->next(); });
    if (!step) return nb::none();
    for (const Error& error : step->lost_episodes) note_damage(error_to_python(error), true);
    for (const Error& error : step->batch.damage) note_damage(error_to_python(error), false);
    return unpack_(step->batch);
  }

  void stop() {
    if (is_in_callback()) {
      // The garbage collector runs on any thread, and this one may be among those to wait for.
      std::thread([old = std::exchange(pass_, std::make_unique<Pass>(loader_, pass_->position()))] {}).detach();
      return;
    }
    const WithoutGil unlocked;
    pass_->stop();
  }

  bool is_at_end() const { return loader_->is_at_end(pass_->position()); }
  nb::object state() const { return to_python(loader_->save(pass_->position())); }

 private:
  /// The GIL can take long to get back, so it is kept unless the pass's threads could need it.
  template <typename Work>
  static std::invoke_result_t<Work> briefly(const Work& work) {
    std::optional<WithoutGil> unlocked;
    if (has_shared_objects()) unlocked.emplace();
    return work();
  }

  std::shared_ptr<const Loader> loader_;
  std::unique_ptr<Pass> pass_;
  Unpacker unpack_;
};

class BoundLoader {
 public:
  /// There are no weights unless it is a mixture.
  BoundLoader(const std::vector<OpenDataset>& datasets, const std::vector<double>& weights, int64_t batch_size,
              const std::string& sources, const std::string& keywords, int64_t processes_here, int cache_memory)
      : loader_(result_of_stoppable([&] {
          LoaderOptions options = loader_options_of(keywords, processes_here);
          options.order.batch_size = batch_size;
          options.order.weights = weights;
          options.batch.is_mixture = !weights.empty();
          options.cache.shared_memory = cache_memory;
          return std::make_shared<const Loader>(sources_of(datasets, parse_json(sources)), options);
        })) {}

  std::optional<int64_t> batch_count() const { return loader_->schedule().batch_count(); }
  std::vector<std::string> warnings() const { return loader_->gatherer().layout().warnings(); }

  std::vector<int64_t> cache_counts() const { return cache_counts_of(loader_->gatherer()); }

  nb::list lost_episodes() const {
    const Schedule& schedule = loader_->schedule();
    nb::list errors;
    for (size_t source = 0; schedule.has_lengths() && source < schedule.options().weights.size(); ++source) {
      for (const Error& error : schedule.lengths(source).damage) errors.append(error_to_python(error));
    }
    return errors;
  }

  /// Of a rank's workers, the first makes the first batch, the second the next, and so on.
  std::unique_ptr<BoundPass> begin(int64_t epoch, int64_t worker, int64_t workers) const {
    return std::make_unique<BoundPass>(loader_, Position{.epoch = epoch, .turn = {worker, workers}});
  }
  std::unique_ptr<BoundPass> resume(const std::string& state, int64_t worker, int64_t workers) const {
    Position position = loader_->restore(parse_json(state));
    if (position.turn.workers == 1) position.turn = {(position.batch + worker) % workers, workers};
    if (position.turn.workers != workers) {
      throw Error(ErrorKind::Usage, "the state is that of one of {} workers, and serves only in its place",
                  position.turn.workers)
          .advise("For a state of the whole rank, call state_dict(batches=...) in the process that trains.");
    }
    return std::make_unique<BoundPass>(loader_, std::move(position));
  }

 private:
  std::shared_ptr<const Loader> loader_;
};

/// With `by_position`, only whole windows count, and each of their positions has its own dimensions.
nb::object measure_for_loader(const OpenDataset& opened, const std::vector<std::string>& features,
                              const std::string& source, const std::string& keywords, int64_t processes_here,
                              bool by_position) {
  const LoaderOptions options = loader_options_of(keywords, processes_here);
  const Pooling pooling{.needs_whole_windows = by_position, .keeps_positions = by_position};
  return to_python(result_of_stoppable([&] {
    const Sampling sampling{source_of(opened, parse_json(source)), options.batch};
    return to_json(measure_as_sampled(sampling, {.features = features}, pooling, options.resources));
  }));
}

nb::object starts_in_file(const OpenDataset& opened, const nb::bytes& path, int threads) {
  const std::string file(view_of_bytes(path));
  return to_python(result_of_stoppable([&] { return ranges_in_file(opened.dataset(), file, threads); }));
}

/// RelativeRule::meaning(), and under "elements" those that it changes.
nb::object relative_meaning(const OpenDataset& opened, const std::string& name, const std::string& how) {
  const RelativeRule rule(opened.dataset().schema(), name, parse_json(how));
  Json meaning = rule.meaning();
  Json& elements = meaning["elements"] = Json::array();
  for (int64_t i = 0; i < rule.width(); ++i) {
    if (rule.counterpart(i)) elements.push_back(i);
  }
  return to_python(meaning);
}

/// By name, [feature, first, end].
nb::object action_groups(const OpenDataset& opened) {
  const Schema& schema = opened.dataset().schema();
  Json groups = Json::object();
  for (const Group& group : listed_groups(schema, kActionGroups)) {
    groups[group.name] = {schema.features[group.feature].name, group.first, group.end};
  }
  return to_python(groups);
}

/// `rows` and `states` are float64, with one state for each row.
nb::bytes relative_rows(const OpenDataset& opened, const std::string& name, const std::string& how,
                        const nb::bytes& rows, const nb::bytes& states, bool undoes) {
  const RelativeRule rule(opened.dataset().schema(), name, parse_json(how));
  const auto doubles = [](const nb::bytes& bytes) {
    std::vector<double> values(bytes.size() / sizeof(double));
    std::copy_n(bytes.c_str(), values.size() * sizeof(double), reinterpret_cast<char*>(values.data()));
    return values;
  };
  std::vector<double> values = doubles(rows);
  const std::vector<double> present = doubles(states);
  const int64_t count = std::min(std::ssize(values) / rule.width(), std::ssize(present) / rule.state_width());
  for (int64_t row = 0; row < count; ++row) {
    const auto change = undoes ? &RelativeRule::undo : &RelativeRule::apply;
    (rule.*change)(&present[row * rule.state_width()], &values[row * rule.width()], 1);
  }
  return nb::bytes(values.data(), values.size() * sizeof(double));
}

/// The names and places of ElementMatch, for a feature that every dataset has.
nb::object elements_of(const std::vector<OpenDataset>& datasets, const std::string& name) {
  std::vector<const Feature*> features;
  features.reserve(datasets.size());
  for (const OpenDataset& opened : datasets) {
    const Schema& schema = opened.dataset().schema();
    features.push_back(&schema.features[schema.require(name)]);
  }
  const ElementMatch match = match_elements(features);
  return to_python(Json::array({match.names, match.places}));
}

}  // namespace

void add_loader(nb::module_& module) {
  module.def("measure", &measure_for_loader);
  module.def("starts_in_file", &starts_in_file);
  module.def("relative_meaning", &relative_meaning);
  module.def("action_groups", &action_groups);
  module.def("relative_rows", &relative_rows);
  module.def("match_elements", &elements_of);
  module.def("cache_memory", &make_cache_memory);
  module.def("default_memory", [] { return Resources().memory; });
  nb::class_<BoundGatherer>(module, "Gatherer")
      .def(nb::init<const OpenDataset&, const std::string&, int>())
      .def("cache_counts", &BoundGatherer::cache_counts)
      .def("gather", &BoundGatherer::gather);
  nb::class_<BoundPass>(module, "Pass")
      .def("next", &BoundPass::next)
      .def("stop", &BoundPass::stop)
      .def("is_at_end", &BoundPass::is_at_end)
      .def("state", &BoundPass::state);
  nb::class_<BoundLoader>(module, "Loader")
      .def(nb::init<const std::vector<OpenDataset>&, const std::vector<double>&, int64_t, const std::string&,
                    const std::string&, int64_t, int>())
      .def("cache_counts", &BoundLoader::cache_counts)
      .def("batch_count", &BoundLoader::batch_count)
      .def("warnings", &BoundLoader::warnings)
      .def("lost_episodes", &BoundLoader::lost_episodes)
      .def("begin", &BoundLoader::begin)
      .def("resume", &BoundLoader::resume);
}

}  // namespace robospool::python
