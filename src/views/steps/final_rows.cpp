#include "views/steps/final_rows.h"

#include <arrow/array/util.h>

#include "arrays/cameras.h"
#include "base/arrow_status.h"
#include "model/columns.h"

namespace robospool {

FinalRows::FinalRows(const Schema& schema) {
  constexpr std::string_view kPrefix = "final.";
  for (size_t i = 0; i < schema.features.size(); ++i) {
    const Feature& field = schema.features[i];
    const std::string& name = field.name.starts_with(kPrefix) ? field.name : field.stored_name;
    if (field.scope != Scope::Episode || !name.starts_with(kPrefix)) continue;
    const std::string of = name.substr(kPrefix.size());
    std::optional<size_t> steps = schema.find(of, Scope::Step);
    // A field such as `final.score` is the user's own.
    if (!steps && !of.starts_with("observation") && !of.starts_with("env")) continue;
    const auto fits = [&](const Feature& one) {
      return one.camera ? field.dtype == DType::Binary : one.dtype == field.dtype && one.shape == field.shape;
    };
    if (steps && !fits(schema.features[*steps])) steps.reset();
    fields_.push_back({i, field.type(), steps});
  }
}

void FinalRows::widen(ReadRequest& request) const {
  for (const Field& field : fields_) {
    if (field.steps && request.wants(field.position)) request.features[*field.steps] = true;
  }
}

void FinalRows::update(const Episode& rows, const StepMap& map, const ReadRequest& request, Episode& result) const {
  if (map.offset + map.end >= map.old_length) return;
  for (const Field& field : fields_) {
    if (!request.wants(field.position)) continue;
    ArrayPtr& value = result.columns[field.position].values;
    if (!field.steps) {
      value = ok(arrow::MakeArrayOfNull(field.type, 1));
    } else if (const Column& steps = rows.columns[*field.steps]; steps.values) {
      value = slice_rows(steps.values, map.end, 1);
    } else {
      value = arrays::picture_file(steps.clip.slice(map.end, 1));
    }
  }
}

}  // namespace robospool
