#include "loader/episode_cache.h"

#include <algorithm>
#include <cstring>

#include <arrow/util/byte_size.h>

#include "base/interrupt.h"
#include "loader/relative.h"
#include "media/video.h"
#include "model/columns.h"
#include "model/conform.h"

namespace robospool {
namespace {

using Kind = Field::Kind;

/// What a field and a text cost in an episode apart from their values.
constexpr int64_t kFieldBytes = sizeof(FieldData) + 256;
constexpr int64_t kTextBytes = 96;
constexpr int64_t kMostClipBytes = 256 << 20;
constexpr int64_t kLeastMappedBytes = 64 << 10;
/// A process may have 65,530 mappings, however much memory it has.
constexpr int64_t kMostMappings = 8192;
/// A read that takes longer has probably decoded more than its own episode.
constexpr std::chrono::milliseconds kSlowRead(5);

int64_t clip_share(const BatchLayout& layout, int64_t memory) {
  return layout.cameras().empty() ? 0 : std::min(memory / 4, kMostClipBytes);
}

/// A source that does not know its steps is not counted, and its neighbours are never read.
bool has_room_for_values(const BatchLayout& layout, int64_t memory) {
  double bytes = 0;
  for (const Source& source : layout.sources()) {
    bytes +=
        static_cast<double>(source.dataset->info().steps().value_or(0)) * static_cast<double>(layout.number_bytes());
    bytes += static_cast<double>(source.dataset->size() * std::ssize(layout.fields()) * kFieldBytes);
  }
  return bytes < static_cast<double>(memory);
}

template <typename Float>
Bytes floats_of(const std::vector<double>& values) {
  Bytes bytes = allocate_bytes(std::ssize(values) * int64_t{sizeof(Float)});
  std::ranges::transform(values, bytes->mutable_data_as<Float>(),
                         [](double value) { return static_cast<Float>(value); });
  return bytes;
}

Bytes scaled(const ArrayPtr& column, const std::optional<Scaling>& scaling) {
  std::vector<double> values = numbers_as_doubles(column);
  for (size_t row = 0; scaling && row < values.size(); row += scaling->centre.size()) {
    for (size_t i = 0; i < scaling->centre.size(); ++i) values[row + i] = (*scaling)(values[row + i], i);
  }
  return floats_of<float>(values);
}

const arrow::Buffer& owner_of(const Bytes& bytes) {
  const arrow::Buffer* owner = bytes.get();
  while (owner->parent()) owner = owner->parent().get();
  return *owner;
}

bool is_mapped(const Bytes& bytes) { return bytes->size() >= kLeastMappedBytes && !owner_of(bytes).is_mutable(); }

/// A slice of a reader's decoded row group would keep all of it alive. A mapping costs only the pages that are used.
Bytes detached(Bytes bytes) {
  const bool is_tight = owner_of(bytes).capacity() <= bytes->size() + bytes->size() / 8 + 64;
  if (is_mapped(bytes) || (is_tight && owner_of(bytes).is_mutable())) return bytes;
  Bytes copy = allocate_bytes(bytes->size());
  std::memcpy(copy->mutable_data(), bytes->data(), bytes->size());
  return copy;
}

Bytes numbers_for(const Field& field, const Field::Origin& origin, const Feature& feature, const ArrayPtr& column) {
  if (field.is_transformed) return scaled(column, origin.scaling);
  if (feature.dtype == field.dtype) return detached(numbers_as_bytes(column));
  return numbers_as_bytes(conform(column, column_type(field.dtype, feature.shape)));
}

/// Rows of the field's width, with each number in its place and zeros between.
Bytes placed(const Bytes& numbers, const Field& field, const Field::Origin& origin) {
  const int64_t width = byte_width(field.dtype);
  const int64_t rows = numbers->size() / (origin.count * width);
  Bytes result = allocate_bytes(rows * field.step_bytes);
  std::fill_n(result->mutable_data(), result->size(), 0);
  const uint8_t* from = numbers->data();
  for (int64_t row = 0; row < rows; ++row) {
    for (const int64_t place : origin.places) {
      std::memcpy(result->mutable_data() + row * field.step_bytes + place * width, from, width);
      from += width;
    }
  }
  return result;
}

/// Returns the bytes kept, as does keep_feature().
int64_t keep_texts(FieldData& data, const ArrayPtr& column) {
  int64_t bytes = 0;
  int64_t row = 0;
  for (const std::string_view text : texts_of(column)) {
    if (row == 0 || text != *data.texts.back().second) {
      bytes += std::ssize(text) + kTextBytes;
      data.texts.emplace_back(row, std::make_shared<const std::string>(text));
    }
    ++row;
  }
  return bytes;
}

int64_t keep_for_relative(FieldData& data, const RelativeRule& rule, const Schema& schema, const Episode& episode) {
  const ArrayPtr& states = episode.columns[rule.state_feature()].values;
  if (length_of(states) != episode.length) {
    throw Error(ErrorKind::Corrupt, "it has {} values for {} steps", length_of(states), episode.length)
        .at({.feature = schema.features[rule.state_feature()].name});
  }
  data.numbers = floats_of<double>(numbers_as_doubles(episode.columns[rule.feature()].values));
  data.states = floats_of<double>(numbers_as_doubles(states));
  return data.numbers->size() + data.states->size();
}

int64_t keep_feature(FieldData& data, const Field& field, const Field::Origin& origin, const Schema& schema,
                     const Episode& episode) {
  const Feature& feature = schema.features[*origin.feature];
  const Column& column = episode.columns[*origin.feature];
  data.is_constant = feature.scope == Scope::Episode;
  const int64_t rows = data.is_constant ? 1 : episode.length;
  const int64_t found = field.kind == Kind::Picture ? column.clip.size() : length_of(column.values);
  if (found != rows)
    throw Error(ErrorKind::Corrupt, "it has {} values for {} steps", found, rows).at({.feature = feature.name});
  switch (field.kind) {
    case Kind::Picture:
      data.clip = column.clip;
      return data.clip.video() ? data.clip.video()->memory_size() : 0;
    case Kind::Numbers:
      if (origin.relative) return keep_for_relative(data, *origin.relative, schema, episode);
      data.numbers = numbers_for(field, origin, feature, column.values);
      if (!origin.places.empty()) data.numbers = placed(data.numbers, field, origin);
      data.is_mapped = is_mapped(data.numbers);
      return data.numbers->size();
    case Kind::Text:
    case Kind::Task:
      return keep_texts(data, column.values);
    default:
      data.others = column.values;
      return arrow::util::TotalBufferSize(*data.others);
  }
}

}  // namespace

const SharedText& FieldData::text_at(int64_t row) const {
  return std::prev(std::ranges::upper_bound(texts, row, {}, &std::pair<int64_t, SharedText>::first))->second;
}

EpisodeCache::EpisodeCache(const BatchLayout& layout, int64_t memory)
    : layout_(layout),
      memory_(memory),
      holds_all_values_(has_room_for_values(layout, memory - clip_share(layout, memory))),
      values_(memory - clip_share(layout, memory), std::mem_fn(&EpisodeData::memory_size)),
      clips_(clip_share(layout, memory), std::mem_fn(&EpisodeData::memory_size)) {}

std::pair<EpisodeCache::Pointer, EpisodeCache::Seconds> EpisodeCache::timed_values(size_t source,
                                                                                   int64_t episode) const {
  Seconds taken{};
  Pointer data = values_.get({source, episode}, [&] {
    const auto started = std::chrono::steady_clock::now();
    Pointer fresh = read(source, episode, Part::Values);
    taken = std::chrono::steady_clock::now() - started;
    return fresh;
  });
  return {std::move(data), taken};
}

/// A large row group is decoded for all its episodes at once, and the reader will have dropped it before the next of
/// them is drawn. So after a slow read its neighbours are read too, for as long as they come cheaply.
EpisodeCache::Pointer EpisodeCache::values(size_t source, int64_t episode) const {
  auto [data, taken] = timed_values(source, episode);
  const Dataset& dataset = *layout_.sources()[source].dataset;
  if (taken < kSlowRead || !holds_all_values_ || !dataset.info().steps()) return std::move(data);
  for (const int direction : {1, -1}) {
    Seconds spent{};
    for (int64_t next = episode + direction; next >= 0 && next < dataset.size() && spent < taken; next += direction) {
      const Seconds next_taken = timed_values(source, next).second;
      if (next_taken == Seconds::zero() || next_taken > taken / 4) break;
      spent += next_taken;
    }
  }
  return std::move(data);
}

EpisodeCache::Pointer EpisodeCache::clips(size_t source, int64_t episode, std::optional<size_t> candidate) const {
  return clips_.get({source, episode, candidate}, [&] { return read(source, episode, Part::Clips, candidate); });
}

EpisodeCache::Pointer EpisodeCache::whole(size_t source, int64_t episode) const {
  return read(source, episode, Part::Whole);
}

EpisodeCache::Pointer EpisodeCache::read(size_t source, int64_t number, Part part,
                                         std::optional<size_t> candidate) const {
  const Dataset& dataset = *layout_.sources()[source].dataset;
  const Schema& schema = dataset.schema();
  const auto is_in_part = [&](const Field& field, const Field::Origin& origin) {
    if (part == Part::Whole) return true;
    if (part == Part::Values) return field.kind != Kind::Picture;
    return candidate ? origin.slot == *candidate : field.kind == Kind::Picture && !field.is_chosen;
  };
  std::vector<std::pair<const Field*, const Field::Origin*>> kept;
  std::vector<size_t> wanted;
  for (const Field& field : layout_.fields()) {
    for (const Field::Origin& origin : field.origins[source]) {
      if (!is_in_part(field, origin) || (!origin.feature && field.kind != Kind::Task)) continue;
      kept.emplace_back(&field, &origin);
      if (const auto feature = origin.feature ? origin.feature : schema.task_position()) wanted.push_back(*feature);
      if (origin.relative) wanted.push_back(origin.relative->state_feature());
    }
  }

  check_interrupt();
  auto data = std::make_shared<EpisodeData>();
  data->memory_size = static_cast<int64_t>(layout_.slots(source)) * kFieldBytes;
  try {
    Episode episode =
        dataset.read(number, request_for(schema, wanted, part == Part::Whole ? Access::Whole : Access::Sparse));
    if (part == Part::Whole && !dataset.info().root.is_local()) {
      // Else every frame that is drawn from it would be a request.
      for (Column& column : episode.columns) column.clip = with_packets_held(column.clip);
    }
    data->length = episode.length;
    data->fields.resize(layout_.slots(source));
    for (const auto& [field, origin] : kept) {
      FieldData& one = data->fields[origin->slot];
      const int64_t bytes = origin->feature ? keep_feature(one, *field, *origin, schema, episode)
                                            : keep_texts(one, tasks_of(schema, episode));
      data->memory_size += one.is_mapped ? std::max(bytes, memory_ / kMostMappings) : bytes;
    }
  } catch (Error& error) {
    error.at({.file = dataset.info().root.str(), .episode = number});
    if (!is_about_the_data(error)) throw;
    *data = {.damage = error, .memory_size = data->memory_size};
  }
  return data;
}

}  // namespace robospool
