#include "loader/loader.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "jobs/stats.h"
#include "python/bridge.h"
#include "python/values.h"

namespace robospool::python {
namespace {

std::optional<PictureSize> size_of(const Json& options, std::string_view key) {
  const Json& size = member(options, key);
  if (size.is_null()) return std::nullopt;
  return PictureSize{size.at(0).get<int>(), size.at(1).get<int>()};
}

BatchOptions batch_options_of(const Json& options) {
  BatchOptions batch{.pictures = {size_of(options, "resize"), flag_member(options, "pad"), size_of(options, "crop"),
                                  flag_member(options, "crop_centre"), flag_member(options, "channels_first")},
                     .positions = flag_member(options, "positions"),
                     .is_mixture = !member(options, "weights").is_null(),
                     .skip_damage = flag_member(options, "skip_damage")};
  if (const Json& features = member(options, "features"); !features.is_null()) {
    batch.features = features.get<std::vector<std::string>>();
  }
  for (const auto& [name, offsets] : as_object(member(options, "windows"), "windows").items()) {
    batch.windows[name] = offsets.get<std::vector<int64_t>>();
  }
  return batch;
}

Shuffle shuffle_of(const Json& shuffle) {
  if (shuffle.is_boolean()) return shuffle.get<bool>() ? Shuffle::Uniform : Shuffle::None;
  if (shuffle == "block") return Shuffle::Block;
  if (shuffle == "stream") return Shuffle::Stream;
  throw Error(ErrorKind::Usage, R"(shuffle must be False, True, "block" or "stream", not {})", dump_json(shuffle));
}

OrderOptions order_options_of(const Json& options) {
  return {.batch_size = options.at("batch_size"),
          .shuffle = shuffle_of(options.at("shuffle")),
          .seed = options.at("seed"),
          .drop_last = options.at("drop_last"),
          .rank = options.at("rank"),
          .world_size = options.at("world_size"),
          .weights = as_array(options.at("weights"), "weights").get<std::vector<double>>(),
          .epoch_steps = integer_member(options, "epoch_steps"),
          .block_steps = integer_member(options, "block_steps"),
          .shuffle_memory = size_member(options, "shuffle_memory")};
}

/// By default the processes on one machine share what one would take.
Resources shared_resources(const Json& options) {
  Resources resources = resources_of(options);
  const int64_t processes = options.at("processes_here");
  if (options.at("threads").is_null()) resources.threads = std::max<int64_t>(resources.threads / processes, 1);
  if (options.at("memory").is_null()) resources.memory /= processes;
  return resources;
}

std::vector<Source> sources_of(const std::vector<OpenDataset>& datasets, const Json& options) {
  std::vector<Source> sources;
  for (const OpenDataset& opened : datasets) {
    Source source{opened.dataset};
    for (const auto& [name, scaling] : options.at("scalings").at(sources.size()).items()) {
      source.scalings[name] = {scaling.at(0), scaling.at(1)};
    }
    sources.push_back(std::move(source));
  }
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

class BoundGatherer {
 public:
  BoundGatherer(const OpenDataset& opened, const std::string& text)
      : gatherer_(result_of_stoppable([&] {
          const Json options = parse_json(text);
          return std::make_unique<const Gatherer>(std::vector<Source>{{opened.dataset}}, batch_options_of(options),
                                                  resources_of(options).memory);
        })),
        unpack_(gatherer_->layout()) {}

  nb::dict gather(const std::vector<int64_t>& episodes, const std::vector<int64_t>& steps, int threads) const {
    std::vector<Sample> samples;
    samples.reserve(episodes.size());
    for (size_t i = 0; i < episodes.size(); ++i) samples.push_back({episodes[i], steps.at(i)});
    return unpack_(result_of_stoppable([&] { return gatherer_->gather(std::move(samples), threads); }));
  }

 private:
  std::unique_ptr<const Gatherer> gatherer_;
  Unpacker unpack_;
};

class BoundPass {
 public:
  BoundPass(const std::shared_ptr<const Loader>& loader, Position start)
      : loader_(loader), pass_(loader, std::move(start)), unpack_(loader->gatherer().layout()) {}

  /// A batch that is ready is taken without giving up the GIL, which can take long to get back.
  nb::object next(const nb::callable& note_damage) {
    const auto wait_a_little = [&] {
      const WithoutGil unlocked;
      return pass_.wait(kLookForSignalsEvery);
    };
    for (bool is_ready = pass_.wait({}); !is_ready; is_ready = wait_a_little()) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    raise_warnings();
    const std::optional<Pass::Step> step = pass_.next();
    if (!step) return nb::none();
    for (const Error& error : step->lost_episodes) note_damage(error_to_python(error), true);
    for (const Error& error : step->batch.damage) note_damage(error_to_python(error), false);
    return unpack_(step->batch);
  }

  void stop() { pass_.stop(); }
  int64_t epoch() const { return pass_.position().epoch; }
  nb::object state() const { return to_python(loader_->save(pass_.position())); }

 private:
  std::shared_ptr<const Loader> loader_;
  Pass pass_;
  Unpacker unpack_;
};

class BoundLoader {
 public:
  BoundLoader(const std::vector<OpenDataset>& datasets, const std::string& text)
      : loader_(result_of_stoppable([&] {
          const Json options = parse_json(text);
          return std::make_shared<const Loader>(
              sources_of(datasets, options),
              LoaderOptions{batch_options_of(options), order_options_of(options), shared_resources(options)});
        })) {}

  std::optional<int64_t> batch_count() const { return loader_->schedule().batch_count(); }
  std::vector<std::string> left_out() const { return loader_->gatherer().layout().left_out(); }

  nb::list lost_episodes() const {
    const Schedule& schedule = loader_->schedule();
    nb::list errors;
    for (size_t source = 0; schedule.has_lengths() && source < schedule.options().weights.size(); ++source) {
      for (const Error& error : schedule.lengths(source).damage) errors.append(error_to_python(error));
    }
    return errors;
  }

  std::unique_ptr<BoundPass> begin(int64_t epoch) const {
    return std::make_unique<BoundPass>(loader_, Position{epoch});
  }
  std::unique_ptr<BoundPass> resume(const std::string& state) const {
    return std::make_unique<BoundPass>(loader_, loader_->restore(parse_json(state)));
  }

 private:
  std::shared_ptr<const Loader> loader_;
};

nb::object measure_for_loader(const OpenDataset& opened, const std::vector<std::string>& features,
                              const std::string& options) {
  const Json json = parse_json(options);
  const StatsOptions how{.features = features, .skips_damage = flag_member(json, "skip_damage")};
  return to_python(
      result_of_stoppable([&] { return to_json(measure_dataset(*opened.dataset, how, shared_resources(json))); }));
}

}  // namespace

void add_loader(nb::module_& module) {
  module.def("measure", &measure_for_loader);
  nb::class_<BoundGatherer>(module, "Gatherer")
      .def(nb::init<const OpenDataset&, const std::string&>())
      .def("gather", &BoundGatherer::gather);
  nb::class_<BoundPass>(module, "Pass")
      .def("next", &BoundPass::next)
      .def("stop", &BoundPass::stop, nb::call_guard<WithoutGil>())
      .def("epoch", &BoundPass::epoch)
      .def("state", &BoundPass::state);
  nb::class_<BoundLoader>(module, "Loader")
      .def(nb::init<const std::vector<OpenDataset>&, const std::string&>())
      .def("batch_count", &BoundLoader::batch_count)
      .def("left_out", &BoundLoader::left_out)
      .def("lost_episodes", &BoundLoader::lost_episodes)
      .def("begin", &BoundLoader::begin)
      .def("resume", &BoundLoader::resume);
}

}  // namespace robospool::python
