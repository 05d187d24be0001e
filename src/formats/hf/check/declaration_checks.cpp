#include <algorithm>
#include <map>
#include <set>

#include <arrow/type.h>

#include "base/error.h"
#include "formats/hf/check/examine.h"
#include "formats/hf/dataset_card.h"
#include "model/list_level.h"
#include "table/hf_features.h"

namespace robospool::hf {
namespace {

constexpr const char* kDrift = "column-type-drift";

/// The library puts a struct's fields in order by itself.
bool same_type(const TypePtr& left, const TypePtr& right) {
  if (left->id() == arrow::Type::STRUCT && right->id() == arrow::Type::STRUCT) {
    return left->num_fields() == right->num_fields() && std::ranges::all_of(left->fields(), [&](const auto& field) {
             const auto other = static_cast<const arrow::StructType&>(*right).GetFieldByName(field->name());
             return other && same_type(field->type(), other->type());
           });
  }
  if (left->id() != right->id() || !is_list_type(*left)) return left->Equals(right);
  return describe_type(left).shape == describe_type(right).shape &&
         same_type(left->field(0)->type(), right->field(0)->type());
}

bool uses_kind(const Json& node, std::string_view kind) {
  return node.is_structured() &&
         (hf_kind(node) == kind ||
          std::any_of(node.begin(), node.end(), [&](const Json& child) { return uses_kind(child, kind); }));
}

/// The columns that the library expects each of a split's files to have.
struct ExpectedColumns {
  /// "dataset_info.json", for messages.
  std::string source;
  /// Whether the library converts the files' values to these types, as it does for Parquet, or wants them exactly.
  bool is_cast_to = false;
  std::vector<StoredColumn> columns;
  /// Top-level columns whose declaration we do not understand.
  std::set<std::string> unknown;
};

void add_declared(const Json& features, const Place& place, ExpectedColumns& expected, Findings& findings) {
  for (const auto& [name, node] : features.items()) {
    try {
      std::ranges::move(declared_columns({{name, node}}), std::back_inserter(expected.columns));
    } catch (const Error& error) {
      expected.unknown.insert(name);
      if (error.kind() == ErrorKind::Unsupported) {
        findings.warn("hf-feature-type-unknown", {.file = place.file, .feature = name}, "{}", error.cause());
      } else {
        findings.error("hf-metadata-broken", {.file = place.file, .feature = name}, "{}", error.cause());
      }
    }
  }
}

void check_kinds(const Json& features, const Place& place, Findings& findings) {
  if (uses_kind(features, "List")) {
    findings.warn("hf-feature-type-too-new", place, "it uses the type List, which datasets before 4.0 cannot read");
  }
  if (uses_kind(features, "VideoFrame")) {
    findings.add({.code = "hf-feature-type-unknown",
                  .message = "it uses the type VideoFrame, which datasets knows only with a LeRobot of 2024 imported",
                  .place = place,
                  .repair = "robospool convert --to lerobot copies the videos into today's layout."});
  }
}

Json declared_features(const Layout& layout, const SplitFiles& split) try {
  if (split.folder) return member(read_json(*split.folder / kInfoFile), "features");
  const Json& on_card = member(layout.info, "card_features");
  return on_card.is_null() ? member(layout.info, "features") : features_of_card(on_card);
} catch (const Error& error) {
  // Reported with the folder, or beyond what we parse of a README.
  if (is_outage(error)) throw;
  return nullptr;
}

ExpectedColumns expected_columns(const Layout& layout, const SplitFiles& split, const Shard& first,
                                 Findings& findings) {
  const Json features = declared_features(layout, split);
  const bool is_cast_to = is_parquet(first.file().path);
  if (!features.is_object())
    return {first.file().path.name(), is_cast_to, stored_columns({&first.schema(), 1}, nullptr)};
  ExpectedColumns expected{std::string(is_cast_to ? kCardFile : kInfoFile), is_cast_to};
  const Place place{(split.folder.value_or(layout.media_root) / expected.source).str()};
  // A README's `list` is read by every version.
  if (!is_cast_to) check_kinds(features, place, findings);
  add_declared(features, place, expected, findings);
  return expected;
}

bool survives_cast(const Feature& stored, const Feature& declared) {
  if (stored.camera || declared.camera) return true;
  return stored.dtype == declared.dtype || stored.dtype == DType::Other || is_wider(declared, stored);
}

void compare(const StoredColumn& stored, const StoredColumn& declared, const ExpectedColumns& expected,
             const Place& place, Findings& findings) {
  const TypePtr& type = stored.field->type();
  const Json& node = member(declared.feature.declaration(kFormat)->detail, "node");
  const Shape wanted = declared_shape(node, declared.field->type());
  const Shape found = declared_shape(extension_node(*stored.field), type);
  if (is_fixed(wanted) && is_fixed(found) && !wanted.empty() && !found.empty() && wanted != found) {
    findings.error("feature-shape-mismatch", place, "it is stored with shape {}, but {} says {}", to_string(found),
                   expected.source, to_string(wanted));
  } else if (expected.is_cast_to ? !survives_cast(stored.feature, declared.feature) || wanted.size() != found.size()
                                 : !same_type(type, declared.field->type())) {
    findings.error(kDrift, place, "it is stored as {}, but {} says {}", type->ToString(), expected.source,
                   declared.field->type()->ToString());
  } else if (!expected.is_cast_to && hf_kind(node).starts_with("Array") && extension_node(*stored.field).is_null()) {
    findings.error(kDrift, place, "it is stored as plain lists, but {} says {}", expected.source, hf_kind(node));
  } else if (declared.cell_type == CellType::Files && stored.cell_type != CellType::Files) {
    findings.warn("hf-image-type-lost", place, "the file does not mark it as an Image, as {} does", expected.source);
  }
}

class Checker {
 public:
  Checker(const Schema& schema, Findings& findings) : schema_(schema), findings_(findings) {}

  void check(const Shard& shard, const ExpectedColumns& expected) const {
    check_kinds(own_features(*shard.schema()), {shard.file().path.str()}, findings_);
    std::map<ColumnPath, StoredColumn> stored;
    for (StoredColumn& column : stored_columns({&shard.schema(), 1}, nullptr)) stored[column.path] = column;
    for (const StoredColumn& declared : expected.columns) {
      const Place place = place_of(declared, shard);
      if (const auto column = stored.extract(declared.path)) {
        compare(column.mapped(), declared, expected, place, findings_);
        check_image_type(declared, place);
      } else if (!is_taken_apart(declared, stored)) {
        findings_.error(kDrift, place, "the file lacks this column, which {} has", expected.source);
      }
    }
    for (const auto& [path, column] : stored) {
      if (expected.unknown.contains(path.front())) continue;
      findings_.error(kDrift, place_of(column, shard), "the file has this column, which {} lacks", expected.source);
    }
  }

 private:
  /// A VideoFrame in a file that does not describe itself is a plain struct.
  static bool is_taken_apart(const StoredColumn& declared, std::map<ColumnPath, StoredColumn>& stored) {
    return declared.cell_type == CellType::VideoFrames &&
           std::erase_if(stored, [&](const auto& entry) { return entry.first.front() == declared.path.front(); }) > 0;
  }

  const Feature* read_as(const StoredColumn& column) const {
    const auto found = std::ranges::find(schema_.features, column.feature.stored_name, &Feature::stored_name);
    return found == schema_.features.end() ? nullptr : &*found;
  }

  Place place_of(const StoredColumn& column, const Shard& shard) const {
    const Feature* feature = read_as(column);
    return {.file = shard.file().path.str(), .feature = (feature != nullptr ? *feature : column.feature).name};
  }

  void check_image_type(const StoredColumn& declared, const Place& place) const {
    const Feature* feature = read_as(declared);
    if (feature != nullptr && feature->camera && declared.feature.dtype == DType::Other) {
      findings_.error("hf-image-type-lost", place, "it holds pictures, but nothing declares it an Image");
    }
  }

  const Schema& schema_;
  Findings& findings_;
};

}  // namespace

void check_declarations(const Layout& layout, const RowTable& table, const Schema& schema, Findings& findings) {
  const Checker checker(schema, findings);
  std::optional<ExpectedColumns> expected;
  size_t next = 0;
  for (const SplitFiles& split : layout.splits) {
    // Only splits that were saved apart may differ.
    if (split.folder) expected.reset();
    const arrow::Schema* checked = nullptr;
    for (const size_t end = next + split.shards.size(); next < end; ++next) {
      const Shard& shard = table.shard(next);
      // A file that is lost, or lost its footer, says nothing of its columns.
      if (shard.schema()->num_fields() == 0 || (table.loss(next) && is_parquet(shard.file().path))) continue;
      if (checked != nullptr && shard.schema()->Equals(*checked, /*check_metadata=*/true)) continue;
      if (!expected) expected = expected_columns(layout, split, shard, findings);
      checker.check(shard, *expected);
      checked = shard.schema().get();
    }
  }
}

}  // namespace robospool::hf
