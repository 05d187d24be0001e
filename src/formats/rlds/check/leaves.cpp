#include <algorithm>
#include <atomic>

#include "base/interrupt.h"
#include "base/parallel.h"
#include "formats/rlds/check/examine.h"
#include "formats/rlds/reader.h"
#include "formats/rlds/record.h"
#include "formats/rlds/undeclared_keys.h"
#include "media/still.h"

namespace robospool::rlds {
namespace {

using ShardsPtr = std::shared_ptr<const ShardSet>;

/// The type and shape of one step's or episode's value.
struct Form {
  DType dtype;
  Shape shape;

  bool operator==(const Form&) const = default;
  std::string text() const { return fmt::format("{} {}", to_string(dtype), to_string(shape)); }
};

Form form_of(const Leaf& leaf) { return {leaf.dtype, leaf.shape}; }

/// The form that a record's values have. It is the declared one unless they leave just one other reading.
Form form_in(const Record& record, size_t position) {
  const Leaf& leaf = record.shards->keys().leaves()[position];
  const RecordMap::Region& region = record.region(position);
  Form form = form_of(leaf);
  if (leaf.storage == Storage::Picture && record.frame_count(position) > 0) {
    const PictureShape found = read_still_header(view_of(record.frame(position, 0))).shape;
    if (form.shape[0] >= 0) form.shape[0] = found.height;
    if (form.shape[1] >= 0) form.shape[1] = found.width;
  }
  const bool is_plain = leaf.list_kind() != ListKind::Strings && leaf.sequences.empty() && is_fixed(leaf.shape);
  if (!is_plain || leaf.is_camera() || region.size == 0 || region.kind == ListKind::Strings) return form;
  const bool has_floats = region.kind == ListKind::Floats;
  if (region.kind != leaf.list_kind()) form.dtype = has_floats ? DType::Float32 : DType::Int64;
  const Bytes body = record.read(region.offset, region.size);
  const List list{region.kind, view_of(body)};
  const int64_t values = has_floats ? std::ssize(floats_of(list)) : std::ssize(integers_of(list));
  const int64_t rows = leaf.scope == Scope::Step ? record.steps() : 1;
  if (leaf.shape.size() <= 1 && values % rows == 0 && values / rows != value_count(leaf.shape)) {
    form.shape = {values / rows};
  }
  return form;
}

/// Whether an intact record with steps is `odd`. Only those that seem so are read whole.
template <typename Odd>
bool has_odd_record(const ShardsPtr& shards, int64_t episodes, const Examination& examination, const Odd& odd) {
  std::atomic<bool> found = false;
  parallel_for(episodes, examination.reading.resources.threads, [&](int64_t episode) {
    const auto is_odd = [&](Access access) {
      const Record record = Record::load(shards, episode, {.access = access});
      return record.steps() > 0 && odd(record);
    };
    if (!found && unless_damaged([&] { return is_odd(Access::Sparse) && is_odd(Access::Whole); }) == true) found = true;
  });
  return found;
}

std::optional<Record> first_intact_record(const ShardsPtr& shards) {
  for (const Shard& shard : shards->shards()) {
    if (!shard.path.is_file()) continue;
    for (int64_t i = 0; i < shard.episodes; ++i) {
      check_interrupt();
      auto record = unless_damaged([&] { return Record::load(shards, shard.first_episode + i, {}); });
      if (record && record->steps() > 0) return record;
    }
  }
  return std::nullopt;
}

void report_absent_keys(const Record& record, Findings& findings) {
  const std::vector<Leaf>& leaves = record.shards->keys().leaves();
  const std::string& file = record.shards->shards()[record.shard].path.str();
  for (size_t i = 0; i < leaves.size(); ++i) {
    const Leaf& leaf = leaves[i];
    const bool reads_as_empty = leaf.scope == Scope::Episode && !is_fixed(leaf.whole_shape()) && !leaf.is_optional &&
                                !leaf.refusal && (leaf.storage == Storage::Values || !leaf.sequences.empty());
    if (!reads_as_empty || record.region(i).kind != ListKind::Absent) continue;
    findings.add({.code = "column-type-drift",
                  .message = "features.json declares it, but the first record lacks it, so it is read as empty",
                  .place = {.file = file, .feature = feature_of(leaf).name},
                  .remedy = Remedy::None});
  }
}

}  // namespace

void examine_leaves(Metadata& metadata, const Examination& examination) {
  // Scanning a remote dataset would download it once more.
  add_undeclared_leaves(metadata, examination.reading, /*scans_all=*/metadata.folder.is_local());
  for (const Leaf& leaf : metadata.leaves) {
    if (leaf.is_declared) continue;
    examination.findings().add(
        {.code = "feature-undeclared",
         .message = "records hold it, but features.json does not declare it, so its type and shape are inferred",
         .place = {.file = (metadata.folder / kFeaturesFile).str(), .feature = leaf.key},
         .remedy = Remedy::Lossless});
  }
  const ShardsPtr shards = shards_of(metadata, examination.reading);
  const std::optional<Record> first = first_intact_record(shards);
  if (!first) return;
  report_absent_keys(*first, examination.findings());

  const int64_t episodes = metadata.info.episodes().value();
  const auto report = [&](std::string code, std::string feature, std::string message) {
    examination.findings().add(
        {.code = std::move(code),
         .severity = Severity::Error,
         .message = std::move(message),
         .place = {.file = (metadata.folder / kFeaturesFile).str(), .feature = std::move(feature)},
         .remedy = Remedy::Lossless});
  };
  for (size_t i = 0; i < metadata.leaves.size(); ++i) {
    Leaf& leaf = metadata.leaves[i];
    const Form found = unless_damaged([&] { return form_in(*first, i); }).value_or(form_of(leaf));
    const auto differs = [&](const Record& record) { return form_in(record, i) != found; };
    if (found == form_of(leaf) || has_odd_record(shards, episodes, examination, differs)) continue;
    report(found.dtype == leaf.dtype ? "feature-shape-mismatch" : "column-type-drift", feature_of(leaf).name,
           fmt::format("it is declared as {}, but every record holds {}", form_of(leaf).text(), found.text()));
    leaf.dtype = found.dtype;
    leaf.shape = found.shape;
  }

  const auto has_other_length = [&](const Record& record) { return record.steps() != metadata.episode_length; };
  if (metadata.episode_length >= 0 && has_odd_record(shards, episodes, examination, has_other_length)) {
    report("episode-length-mismatch", "",
           fmt::format("every episode is declared to have {} steps, but not all do", metadata.episode_length));
  }
}

}  // namespace robospool::rlds
