#include "formats/hf/write/numbering.h"

#include <algorithm>
#include <numeric>

#include <arrow/array/array_base.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include "base/arrow_status.h"
#include "base/interrupt.h"
#include "formats/hf/layout.h"
#include "formats/hf/scan.h"
#include "model/columns.h"
#include "model/conform.h"
#include "model/feature_roles.h"
#include "model/value_json.h"
#include "table/parquet_file.h"

namespace robospool::hf {
namespace {

/// The value in the first row, without the list of one that may be around it.
Json first_id(const ArrayPtr& column) {
  const Json value = value_to_json(column, 0);
  const Json& id = value.is_array() && value.size() == 1 ? value[0] : value;
  return id.is_number_float() ? plain_number(id) : id;
}

int64_t number_after(const Json& id) {
  const bool has_next = id.is_number_integer() && id.get<double>() < 0x1p63 && id.get<double>() >= 0;
  return has_next ? id.get<int64_t>() + 1 : 0;
}

/// Calls `visit` with the columns of each row group or batch.
template <typename Visit>
void for_each_batch(const LocalPath& file, Container container, const Visit& visit) {
  if (container == Container::ArrowStream) {
    const auto stream = ok(arrow::ipc::RecordBatchStreamReader::Open(ok(arrow::io::ReadableFile::Open(file))));
    while (const auto batch = ok(stream->Next())) visit(batch->columns());
    return;
  }
  const ParquetFile parquet(Path::parse(file.string()));
  const std::vector<int64_t>& starts = parquet.group_starts();
  for (size_t group = 0; group + 1 < starts.size(); ++group) {
    std::vector<ArrayPtr> columns(parquet.schema()->num_fields());
    for (int i = 0; i < std::ssize(columns); ++i) {
      columns[i] = parquet.read(i, starts[group], starts[group + 1] - starts[group]);
    }
    visit(std::move(columns));
  }
}

}  // namespace

Numbering::Numbering(const Dataset& existing, const TablePlan& plan, Findings& findings)
    : schema_(plan.schema), findings_(findings) {
  const Feature* marker = find_markers(existing.schema()).episode;
  for (size_t i = 0; i < existing.schema().features.size(); ++i) {
    const Feature& feature = existing.schema().features[i];
    const Role role = role_of(feature);
    const bool is_numbered = role == Role::EpisodeNumber || role == Role::EpisodeName || role == Role::RowNumber;
    // An episode_index that we added is the episode's position, which the part's writer knows.
    if (!is_numbered || feature.scope != Scope::Step || feature.added_for == kFormat) continue;
    if (schema_->GetFieldIndex(feature.stored_name) < 0) continue;
    NumberedColumn column{feature};
    // Beside the id that tells episodes apart, another may well be shared, as by two cuts of one take.
    if ((role != Role::EpisodeName || &feature == marker) && read_existing(existing, i, column)) {
      columns_.push_back(std::move(column));
    } else if (std::ranges::any_of(plan.columns, [&](const PlannedColumn& planned) {
                 return planned.path.front() == feature.stored_name && planned.source != Source::Feature;
               })) {
      throw Error(ErrorKind::Usage, "the dataset has this column, and the new episodes do not")
          .at({.feature = feature.name});
    }
  }
}

bool Numbering::read_existing(const Dataset& existing, size_t position, NumberedColumn& column) {
  const bool counts_rows = role_of(column.feature) == Role::RowNumber;
  const ReadRequest request = request_for(existing.schema(), {position}, Access::Sparse);
  Taken all;
  int64_t number = 0;
  for (const Split& split : existing.info().splits) {
    Taken& taken = column.by_split[split.name];
    for (const int64_t end = number + split.episodes.value(); number < end; ++number) {
      check_interrupt();
      const Episode episode = existing.read(number, request);
      if (episode.length == 0) continue;
      const ArrayPtr& values = episode.columns[position].values;
      const Json first = first_id(values);
      const Json last = first_id(slice_rows(values, episode.length - 1, 1));
      // Rows may have been filtered out, so a row number need only grow.
      if (counts_rows && (number_after(first) == 0 || number_after(last) - number_after(first) < episode.length - 1)) {
        return false;
      }
      column.restarts_in_each_split |= all.ids.contains(dump_json(first));
      taken.ids.insert(dump_json(first));
      taken.next_number = std::max(taken.next_number, number_after(last));
    }
    all.ids.insert(taken.ids.begin(), taken.ids.end());
    all.next_number = std::max(all.next_number, taken.next_number);
  }
  if (!column.restarts_in_each_split) column.by_split = {{"", std::move(all)}};
  return true;
}

ArrayPtr Numbering::free_id(const ArrayPtr& own, const Feature& feature, Taken& taken) {
  const Json wanted = first_id(own);
  const bool is_position = role_of(feature) == Role::EpisodeNumber;
  Json id = is_position ? Json(taken.next_number) : wanted;
  for (int copy = 2; id.is_null() || taken.ids.contains(dump_json(id)); ++copy) {
    if (feature.dtype != DType::String) {
      id = taken.next_number++;
    } else {
      id = fmt::format("{}_{}", wanted.is_string() ? wanted.get<std::string>() : "episode", copy);
    }
  }
  if (id != wanted && !is_position) {
    findings_.warn("episode-id-taken", {.feature = feature.name},
                   "an episode has the id {} already, so the new one is {}", dump_json(wanted), dump_json(id));
  }
  taken.ids.insert(dump_json(id));
  taken.next_number = std::max(taken.next_number, number_after(id));
  if (id == wanted) return own;
  return column_from_json(Json::array({id}), column_type(id.is_string() ? DType::String : DType::Int64));
}

ArrayPtr Numbering::renumbered(const ArrayPtr& rows, bool starts_episode, const std::string& split,
                               NumberedColumn& column) {
  Taken& taken = column.by_split[column.restarts_in_each_split ? split : ""];
  std::vector<int64_t> numbers(rows->length());
  if (role_of(column.feature) == Role::RowNumber) {
    std::iota(numbers.begin(), numbers.end(), taken.next_number);
    taken.next_number += rows->length();
    return conform(integer_column(numbers), rows->type());
  }
  if (starts_episode) column.id = conform(free_id(slice_rows(rows, 0, 1), column.feature, taken), rows->type());
  return take_rows(column.id, numbers);
}

void Numbering::copy_renumbered(const Receipt& part, const std::string& split, Container container,
                                const LocalPath& shard) {
  std::vector<int64_t> starts = {0};
  std::inclusive_scan(part.lengths.begin(), part.lengths.end(), std::back_inserter(starts));
  const auto file = create_shard(container, shard, schema_);
  int64_t first = 0;
  for_each_batch(part.folder / kPartRows, container, [&](std::vector<ArrayPtr> batch) {
    check_interrupt();
    const int64_t end = first + batch.front()->length();
    for (NumberedColumn& column : columns_) {
      ArrayPtr& values = batch[schema_->GetFieldIndex(column.feature.stored_name)];
      std::vector<ArrayPtr> pieces;
      for (int64_t row = first; row < end; row += pieces.back()->length()) {
        const auto next_start = std::ranges::upper_bound(starts, row);
        const ArrayPtr rows = slice_rows(values, row - first, std::min(*next_start, end) - row);
        pieces.push_back(within({.feature = column.feature.name},
                                [&] { return renumbered(rows, row == next_start[-1], split, column); }));
      }
      values = concatenate(pieces, values->type());
    }
    file->write(batch);
    first = end;
  });
  file->close();
}

}  // namespace robospool::hf
