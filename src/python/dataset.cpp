#include "python/dataset.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "formats/registry.h"
#include "jobs/inspect.h"
#include "jobs/write/sources.h"
#include "media/pixels.h"
#include "model/columns.h"
#include "model/customary_names.h"
#include "model/sweep.h"
#include "python/values.h"

namespace robospool::python {
namespace {

/// Fewer frames than this are not worth a decoder of their own.
constexpr int64_t kFramesPerThread = 16;

struct Pictures {
  Bytes pixels;
  PictureShape shape;
};

Shape sizes_of(const PictureShape& shape) { return {shape.height, shape.width, shape.channels}; }

/// One block of all the frames if they have one shape, else a block for each.
std::vector<Pictures> decode(const Clip& clip, int threads) {
  std::vector<Pictures> blocks(clip.size());
  for (int64_t frame = 0; frame < clip.size(); ++frame) blocks[frame].shape = shape_of_frame(clip, frame);
  const PictureShape first = blocks.empty() ? clip.shape() : blocks.front().shape;
  const bool is_uniform = std::ranges::all_of(blocks, [&](const Pictures& block) { return block.shape == first; });
  if (is_uniform) blocks = {{allocate_bytes(clip.size() * first.byte_size()), first}};

  const int64_t runs = std::clamp<int64_t>(clip.size() / kFramesPerThread, 1, threads);
  parallel_for(runs, threads, [&](int64_t run) {
    FrameReader reader(1);
    for (int64_t frame = run * clip.size() / runs; frame < (run + 1) * clip.size() / runs; ++frame) {
      check_interrupt();
      Pictures& block = blocks[is_uniform ? 0 : frame];
      if (!is_uniform) block.pixels = allocate_bytes(block.shape.byte_size());
      const int64_t offset = is_uniform ? frame * first.byte_size() : 0;
      reader.read(clip, frame, packed_canvas(block.pixels->mutable_data() + offset, block.shape));
    }
  });
  return blocks;
}

nb::object pictures_to_python(const std::vector<Pictures>& blocks, int64_t frames) {
  if (blocks.size() == 1) {
    const auto& [pixels, shape] = blocks.front();
    Shape sizes = sizes_of(shape);
    for (int64_t& size : sizes) size = std::max<int64_t>(size, 0);
    sizes.insert(sizes.begin(), frames);
    return to_numpy(pixels, shape.dtype, sizes);
  }
  nb::list pictures;
  for (const auto& [pixels, shape] : blocks) pictures.append(to_numpy(pixels, shape.dtype, sizes_of(shape)));
  return pictures;
}

/// Each source is a path or a `_core.Dataset`.
OpenDataset open(const nb::list& given_sources, const std::string& options, const std::string& consumer) {
  std::vector<ViewSource> sources;
  for (const nb::handle source : given_sources) {
    if (nb::isinstance<OpenDataset>(source)) {
      sources.emplace_back(nb::cast<const OpenDataset&>(source).view);
    } else {
      sources.emplace_back(Path::parse(view_of_bytes(nb::cast<nb::bytes>(source))));
    }
  }
  const Keywords given = keywords_of(options, &Keywords::of_open);
  DatasetView view = result_of_stoppable([&] { return make_view(sources, given.view, given.reading, consumer); });
  view.conditions.update(conditions_of(given.reading));
  return {std::move(view)};
}

OpenDataset selected(const OpenDataset& self, const std::vector<int64_t>& episodes) {
  return {result_of_stoppable([&] { return select_view(self.view, episodes); })};
}

Columns read(const OpenDataset& self, int64_t number, const std::vector<size_t>& features, bool whole) {
  const ReadRequest request = request_for(self.dataset().schema(), features, whole ? Access::Whole : Access::Sparse);
  return {self.view.dataset, number, result_of_stoppable([&] {
            return within({.episode = number}, [&] { return self.dataset().read(number, request); });
          })};
}

nb::object lengths(const OpenDataset& self, int64_t first, int64_t count, int threads) {
  const Bytes lengths = allocate_bytes(count * byte_width(DType::Int64));
  run_stoppable([&] {
    sweep(self.dataset(), count, threads,
          [&](int64_t i) { lengths->mutable_data_as<int64_t>()[i] = self.dataset().length(first + i); });
  });
  return to_numpy(lengths, DType::Int64, {count});
}

/// The distinct instructions of each episode, in the order in which they come.
nb::object episode_tasks(const OpenDataset& self, int threads) {
  const Dataset& dataset = self.dataset();
  const std::optional<size_t> task = dataset.schema().task_position();
  const ReadRequest request =
      request_for(dataset.schema(), task ? std::vector{*task} : std::vector<size_t>(), Access::Sparse);
  std::vector<std::vector<std::string>> tasks(dataset.size());
  run_stoppable([&] {
    Progress progress("Listing tasks", dataset.size());
    sweep(dataset, dataset.size(), threads, [&](int64_t number) {
      const ArrayPtr column =
          tasks_of(dataset.schema(), within({.episode = number}, [&] { return dataset.read(number, request); }));
      std::unordered_set<std::string_view> seen;
      for (const std::string_view text : texts_of(column)) {
        if (seen.insert(text).second) tasks[number].emplace_back(text);
      }
      progress.advance();
    });
  });
  return to_python(tasks);
}

/// For each of these episode features, its value in every episode.
nb::list episode_fields(const OpenDataset& self, const std::vector<size_t>& features, int threads) {
  const Dataset& dataset = self.dataset();
  const ReadRequest request = request_for(dataset.schema(), features, Access::Sparse);
  std::vector rows(features.size(), std::vector<ArrayPtr>(dataset.size()));
  run_stoppable([&] {
    Progress progress("Listing episodes", dataset.size());
    sweep(dataset, dataset.size(), threads, [&](int64_t number) {
      const Episode episode = within({.episode = number}, [&] { return dataset.read(number, request); });
      // A copy, since the row may be a slice of all that was read.
      const std::array<int64_t, 1> only_row = {0};
      for (size_t i = 0; i < features.size(); ++i)
        rows[i][number] = take_rows(episode.columns[features[i]].values, only_row);
      progress.advance();
    });
  });
  nb::list columns;
  for (size_t i = 0; i < features.size(); ++i) {
    columns.append(column_to_python(concatenate(rows[i], dataset.schema().features[features[i]].type())));
  }
  return columns;
}

/// Changes whenever one of these datasets' files does.
std::string fingerprint_of(const nb::list& paths) {
  const std::vector<Path> sources = to_paths(paths);
  return result_of_stoppable([&] {
    std::string joined;
    for (const Path& source : sources) joined += fingerprint(root_of_dataset(source));
    return joined;
  });
}

/// The bytes of a text file below the dataset's folder, wherever that is. None if there is no such file.
nb::object metadata_file(const OpenDataset& self, const std::string& name) {
  const Path file = self.dataset().info().root / name;
  const std::optional<std::string> text =
      result_of_stoppable([&] { return file.is_file() ? std::optional(read_text(file)) : std::nullopt; });
  if (!text) return nb::none();
  return nb::bytes(text->data(), text->size());
}

nb::object declaration(const OpenDataset& self, const std::string& name) {
  const auto& declarations = self.dataset().info().declarations;
  const auto found = declarations.find(name);
  return found == declarations.end() ? nb::none() : to_python(found->second);
}

}  // namespace

nb::object Columns::values(size_t feature, const std::optional<std::vector<int64_t>>& steps, int threads) const {
  const Column& column = episode.columns.at(feature);
  const Feature& declared = dataset->schema().features.at(feature);
  return within({.episode = number, .feature = declared.name}, [&] {
    if (!declared.camera) return column_to_python(steps ? take_rows(column.values, *steps) : column.values);
    const Clip clip = steps ? column.clip.take(*steps) : column.clip;
    return pictures_to_python(result_of_stoppable([&] { return decode(clip, threads); }), clip.size());
  });
}

nb::object Columns::tasks() const { return column_to_python(tasks_of(dataset->schema(), episode)); }

nb::object describe(const DatasetInfo& info) {
  Json description = inspection_of(info);
  description["tasks"] = info.tasks;
  description["root"] = info.root.str();
  description["edited_cameras"] = Json::array();
  for (size_t i = 0; i < info.schema.features.size(); ++i) {
    const Feature& feature = info.schema.features[i];
    Json& entry = description[feature.scope == Scope::Step ? "features" : "episode_features"][feature.name];
    entry["position"] = i;
    if (is_named_as_next(feature.name)) entry["_is_next"] = true;
    if (feature.camera && !feature.camera->depth_unit.empty()) entry["depth_unit"] = feature.camera->depth_unit;
    if (feature.camera && feature.camera->is_edited) description["edited_cameras"].push_back(feature.name);
  }
  return to_python(description);
}

void add_dataset(nb::module_& module) {
  nb::class_<Columns>(module, "Columns")
      .def("__len__", [](const Columns& self) { return self.episode.length; })
      .def("values", &Columns::values, nb::arg(), nb::arg().none(), nb::arg())
      .def("tasks", &Columns::tasks);
  nb::class_<OpenDataset>(module, "Dataset")
      .def("describe", [](const OpenDataset& self) { return describe(self.dataset().info()); })
      .def("inspect", [](const OpenDataset& self) { return to_python(inspection_of(self.dataset().info())); })
      .def("conditions", [](const OpenDataset& self) { return dump_json(self.view.conditions); })
      .def("metadata_file", &metadata_file)
      .def("declaration", &declaration)
      .def("numbered_split", [](const OpenDataset& self) { return self.view.numbered_split; })
      .def("source_indexes", [](const OpenDataset& self) { return self.view.numbers; })
      .def("select", &selected)
      .def("map", &mapped)
      .def("episode_fields", &episode_fields)
      .def("read", &read)
      .def("lengths", &lengths)
      .def("episode_tasks", &episode_tasks);
  module.def("open", &open);
  module.def("resolve", [](const nb::bytes& path) {
    const std::string resolved = Path::parse(view_of_bytes(path)).str();
    return nb::bytes(resolved.data(), resolved.size());
  });
  module.def("fingerprint", &fingerprint_of);
  module.def("cache_folder", [](const std::string& options) {
    return to_text(keywords_of(options, &Keywords::of_reading).reading.index.folder().string());
  });
  module.def("available_threads", &Resources::available_threads);
}

}  // namespace robospool::python
