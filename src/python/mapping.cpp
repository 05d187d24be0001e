// The engine's half of Dataset.map: it calls a robospool._mapping.Mapper, and makes columns of what that returns.

#include <algorithm>

#include <arrow/array/util.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/arrow_status.h"
#include "model/columns.h"
#include "python/callback.h"
#include "python/dataset.h"

namespace robospool::python {
namespace {

/// From a robospool._mapping.Computed.
Feature computed_feature(nb::handle computed) {
  Feature feature{.name = nb::cast<std::string>(computed.attr("name")),
                  .scope = nb::cast<bool>(computed.attr("per_episode")) ? Scope::Episode : Scope::Step,
                  .dtype = parse_dtype(nb::cast<std::string>(computed.attr("dtype"))).value(),
                  .shape = nb::cast<Shape>(computed.attr("shape"))};
  if (nb::cast<bool>(computed.attr("is_camera"))) feature.camera = {.coding = Coding::Raw};
  return feature;
}

Clip raw_clip(const Bytes& pixels, const PictureShape& shape, int64_t frames) {
  const int64_t size = shape.byte_size();
  return Clip::of_stills(Coding::Raw, shape, frames,
                         [=](int64_t frame) { return arrow::SliceBuffer(pixels, frame * size, size); });
}

/// `rows` has the feature's type and shape, as an array of numbers or a flat list of bytes. It is copied.
Column computed_column(nb::handle rows, const Feature& feature, int64_t steps) {
  if (rows.is_none()) return {};
  const int64_t count = feature.scope == Scope::Step ? steps : 1;
  if (nb::isinstance<nb::list>(rows)) {
    if (nb::len(rows) == 0) return {ok(arrow::MakeArrayOfNull(feature.type(), count))};
    std::vector<std::string_view> texts;
    for (const nb::handle text : rows) texts.push_back(view_of_bytes(nb::cast<nb::bytes>(text)));
    return {shaped(text_column(texts, feature.dtype), feature.shape, count)};
  }
  const auto array = nb::cast<nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>(rows, /*convert=*/false);
  const Bytes bytes = allocate_bytes(static_cast<int64_t>(array.nbytes()));
  std::copy_n(static_cast<const uint8_t*>(array.data()), array.nbytes(), bytes->mutable_data());
  if (feature.camera) return {.clip = raw_clip(bytes, feature.picture_shape(), count)};
  return {shaped(numbers_from_bytes(feature.dtype, bytes), feature.shape, count)};
}

}  // namespace

OpenDataset mapped(const OpenDataset& self, const nb::list& computed, const nb::callable& mapper) {
  EpisodeFunction function;
  for (const nb::handle one : computed) function.features.push_back(computed_feature(one));
  function.compute = [source = self.view.dataset, features = function.features, callable = share(mapper)](
                         int64_t number, const Episode& episode) {
    std::vector<Column> columns;
    with_python([&] {
      const nb::object results = nb::handle(callable.get())(number, Columns{source, number, episode});
      for (const Feature& feature : features) {
        columns.push_back(computed_column(results[columns.size()], feature, episode.length));
      }
    });
    return columns;
  };
  return {result_of_stoppable([&] { return map_view(self.view, std::move(function), warned_findings()); })};
}

}  // namespace robospool::python
