// Samples are sorted by episode and step, and cut into tasks of two kinds. A value task copies the numbers and texts of
// a share of the samples. A picture task decodes one camera for one run of nearby steps, each frame once.

#include "loader/batch_builder.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "base/file.h"
#include "base/interrupt.h"
#include "loader/relative.h"
#include "loader/sample_draws.h"
#include "model/columns.h"

namespace robospool {
namespace {

using Kind = Field::Kind;

/// Values are shared out in at least this many tasks, since an episode that is not at hand takes a while to read.
constexpr size_t kValueTasks = 16;
/// A longer run of steps is cut at a key frame, so that threads can share it.
constexpr size_t kRunSteps = 16;

/// Removes the rows that are not `kept`, which is in order.
void keep_rows(BatchColumn& column, int64_t count, const std::vector<int64_t>& kept) {
  const auto compact = [&](auto* values, int64_t per_row) {
    for (int64_t row = 0; row < std::ssize(kept); ++row) {
      if (kept[row] != row)
        std::move(values + kept[row] * per_row, values + (kept[row] + 1) * per_row, values + row * per_row);
    }
    return std::ssize(kept) * per_row;
  };
  if (column.numbers) {
    const int64_t size = compact(column.numbers->mutable_data(), count * byte_width(column.dtype));
    column.numbers = arrow::SliceMutableBuffer(column.numbers, 0, size);
  } else if (column.dtype == DType::String) {
    column.texts.resize(compact(column.texts.data(), count));
  } else {
    column.others.resize(compact(column.others.data(), count));
  }
  column.shape.front() = std::ssize(kept);
}

/// The window's rows of `from`, each `from_bytes` long, to rows of the field's size, padded with zeros.
void copy_window(const Field& field, const uint8_t* from, int64_t from_bytes, int64_t last_row, int64_t step,
                 std::span<const int64_t> offsets, uint8_t* to) {
  const int64_t window = std::ssize(offsets);
  if (from_bytes != field.step_bytes) std::memset(to, 0, window * field.step_bytes);
  for (int64_t i = 0, count = 0; i < window; i += count) {
    const int64_t row = std::clamp<int64_t>(step + offsets[i], 0, last_row);
    const bool begins_run = field.is_consecutive && from_bytes == field.step_bytes && row == step + offsets[i];
    count = begins_run ? std::min(window - i, last_row - row + 1) : 1;
    std::memcpy(to + i * field.step_bytes, from + row * from_bytes, count * from_bytes);
  }
}

/// The window's rows against the state at `step`, scaled, and each number in its place among zeros.
void write_relative_window(const Field& field, const Field::Origin& origin, const FieldData& data, int64_t last_row,
                           int64_t step, std::span<const int64_t> offsets, float* to) {
  const int64_t count = origin.count;
  const int64_t window = std::ssize(offsets);
  thread_local std::vector<double> scratch;
  scratch.resize(window * count);
  double* rows = scratch.data();
  for (int64_t i = 0; i < window; ++i) {
    const int64_t row = std::clamp<int64_t>(step + offsets[i], 0, last_row);
    std::copy_n(data.numbers->data_as<double>() + row * count, count, rows + i * count);
  }
  origin.relative->apply(data.states->data_as<double>() + step * origin.relative->state_width(), rows, window);
  const int64_t width = field.step_bytes / int64_t{sizeof(float)};
  std::fill_n(to, window * width, 0.0F);
  for (int64_t i = 0; i < window; ++i, rows += count, to += width) {
    const int64_t first = origin.scaling && std::ssize(origin.scaling->centre) > count ? i * count : 0;
    for (int64_t element = 0; element < count; ++element) {
      const double value = origin.scaling ? (*origin.scaling)(rows[element], first + element) : rows[element];
      to[origin.places.empty() ? element : origin.places[element]] = static_cast<float>(value);
    }
  }
}

/// A shuffled sample's rows all miss the CPU cache. Prefetching them together overlaps the waits.
void prefetch_rows(const std::vector<Field>& fields, const EpisodeData& episode, size_t source, int64_t step) {
  for (const Field& field : fields) {
    const Field::Origin& origin = field.origins[source].front();
    const FieldData& data = episode.fields[origin.slot];
    if (!data.numbers || data.is_constant || data.states) continue;
    __builtin_prefetch(data.numbers->data() + step * origin.bytes);
  }
}

}  // namespace

BatchBuilder::BatchBuilder(const Gatherer& gatherer, std::vector<Sample> samples,
                           const std::vector<int64_t>& batch_sizes)
    : gatherer_(gatherer), layout_(gatherer.layout()), samples_(std::move(samples)) {
  visits_.reserve(samples_.size());
  for (const int64_t size : batch_sizes) {
    for (int64_t row = 0; row < size; ++row) {
      const Sample& sample = samples_[visits_.size()];
      const Dataset& dataset = *layout_.sources().at(sample.source).dataset;
      if (sample.episode < 0 || sample.episode >= dataset.size()) {
        throw Error(ErrorKind::Usage, "there is no episode {} among {}", sample.episode, dataset.size());
      }
      visits_.push_back(
          {sample.source, sample.episode, sample.step, visits_.size(), batches_.size(), row, sample.seed});
    }
    allocate_batch(size);
  }
  std::ranges::sort(visits_, {}, [](const Visit& visit) { return std::tie(visit.source, visit.episode, visit.step); });
  plan_tasks();
}

void BatchBuilder::allocate_batch(int64_t size) {
  Batch& batch = batches_.emplace_back(Batch{size});
  batch.columns.reserve(layout_.columns().size());
  for (const auto& [name, dtype, shape, count] : layout_.columns()) {
    BatchColumn& column = batch.columns.emplace_back(BatchColumn{name, dtype, Shape(shape.size() + 1, size)});
    std::ranges::copy(shape, column.shape.begin() + 1);
    if (is_number(dtype)) {
      column.numbers = gatherer_.buffers().allocate(size * count * byte_width(dtype));
    } else if (dtype == DType::String) {
      column.texts.resize(size * count);
    } else {
      column.others.resize(size * count);
    }
  }
}

void BatchBuilder::plan_tasks() {
  const size_t share = visits_.size() / kValueTasks + 1;
  for (size_t first = 0; first < visits_.size() || tasks_.empty(); first += share) {
    tasks_.push_back({first, std::min(first + share, visits_.size())});
  }
  if (layout_.cameras().empty()) return;
  const int64_t spacing = layout_.key_spacing();
  const auto continues = [&](size_t first, size_t next) {
    const Visit& last = visits_[next - 1];
    if (!last.shares_episode(visits_[next])) return false;
    const int64_t groups_ahead = visits_[next].step / spacing - last.step / spacing;
    return groups_ahead == 0 || (groups_ahead == 1 && next - first < kRunSteps);
  };
  for (size_t first = 0, end = 0; first < visits_.size(); first = end) {
    for (end = first + 1; end < visits_.size() && continues(first, end);) ++end;
    for (const size_t camera : layout_.cameras()) tasks_.push_back({first, end, camera});
  }
}

void BatchBuilder::run(int64_t task, PictureWriter& writer) {
  tasks_[task].camera ? fill_pictures(task, writer) : fill_values(task);
}

bool BatchBuilder::can_fill(int64_t task, const Visit& visit, const EpisodeData& episode) {
  if (episode.damage) {
    mark_damaged(task, visit.sample, *episode.damage);
  } else if (visit.step < 0 || visit.step >= episode.length) {
    throw Error(ErrorKind::Usage, "there is no step {} among its {}", visit.step, episode.length)
        .at({.episode = visit.episode});
  }
  return !episode.damage;
}

void BatchBuilder::mark_damaged(int64_t task, size_t sample, Error error) {
  error.at({.episode = samples_[sample].episode, .step = samples_[sample].step});
  const std::lock_guard lock(mutex_);
  damage_.try_emplace({sample, task}, std::move(error));
}

void BatchBuilder::fill_values(int64_t task) {
  const std::vector<Field>& fields = layout_.fields();
  EpisodeCache::Pointer episode;
  for (size_t i = tasks_[task].first; i < tasks_[task].end; ++i) {
    const Visit& visit = visits_[i];
    if (!episode || !visit.shares_episode(visits_[i - 1])) {
      episode = samples_[visit.sample].data;
      if (!episode) episode = gatherer_.episodes().values(visit.source, visit.episode);
    }
    if (!can_fill(task, visit, *episode)) continue;
    prefetch_rows(fields, *episode, visit.source, visit.step);
    for (const Field& field : fields) fill_field(field, *episode, visit);
  }
}

int64_t BatchBuilder::goal_of(const Visit& visit, const EpisodeData& episode) const {
  return drawn_goal(*layout_.options().goal, visit.step, episode.length, visit.seed);
}

/// The field's values at these offsets from the sample's step.
void BatchBuilder::fill_column(size_t column, const Field& field, const Field::Origin& origin,
                               const EpisodeData& episode, const Visit& visit, std::span<const int64_t> offsets) {
  const FieldData& data = episode.fields[origin.slot];
  const int64_t window = std::ssize(offsets);
  const int64_t last_row = data.is_constant ? 0 : episode.length - 1;
  const auto fill = [&](auto* values, const auto& value_at) {
    for (const int64_t offset : offsets) *values++ = value_at(std::clamp<int64_t>(visit.step + offset, 0, last_row));
  };
  BatchColumn& objects = batches_[visit.batch].columns[column];
  switch (field.kind) {
    case Kind::Numbers:
      if (data.states) {
        write_relative_window(field, origin, data, last_row, visit.step, offsets,
                              cell<float>(visit, column, layout_.columns()[column].count));
        break;
      }
      copy_window(field, data.numbers->data(), origin.bytes, last_row, visit.step, offsets,
                  cell<uint8_t>(visit, column, window * field.step_bytes));
      if (data.is_mapped) require_unchanged(data.numbers);
      break;
    case Kind::Text:
    case Kind::Task:
      fill(&objects.texts[visit.row * window], [&](int64_t row) { return data.text_at(row); });
      break;
    case Kind::Other:
      fill(&objects.others[visit.row * window], [&](int64_t row) { return slice_rows(data.others, row, 1); });
      break;
    case Kind::EpisodeNumber:
      std::fill_n(cell<int64_t>(visit, column, window), window, visit.episode);
      break;
    case Kind::StepNumber:
      fill(cell<int64_t>(visit, column, window), std::identity());
      break;
    case Kind::SourceNumber:
      std::fill_n(cell<int64_t>(visit, column, window), window, visit.source);
      break;
    case Kind::Picture:
      break;
  }
}

void BatchBuilder::fill_field(const Field& field, const EpisodeData& episode, const Visit& visit) {
  const Field::Origin& origin = drawn_origin(field, visit.source, visit.seed);
  fill_column(field.column, field, origin, episode, visit, field.offsets);
  if (field.has_goal) {
    const int64_t offset = goal_of(visit, episode) - visit.step;
    fill_column(field.goal_column, field, origin, episode, visit, {&offset, 1});
  }
  if (field.is_chosen) *cell<int64_t>(visit, field.choice_column, 1) = origin.choice;
  if (field.is_window) {
    std::ranges::transform(field.offsets, cell<bool>(visit, field.pad_column, std::ssize(field.offsets)),
                           [step = visit.step, length = episode.length](int64_t offset) {
                             return static_cast<uint64_t>(step + offset) >= static_cast<uint64_t>(length);
                           });
  }
  if (field.has_mask) {
    const int64_t size = layout_.columns()[field.mask_column].count;
    const int64_t present = field.kind == Kind::Picture ? int64_t{origin.feature.has_value()} : origin.count;
    bool* mask = cell<bool>(visit, field.mask_column, size);
    const int64_t leading = origin.places.empty() ? present : 0;
    std::fill_n(std::fill_n(mask, leading, true), size - leading, false);
    for (const int64_t place : origin.places) mask[place] = true;
  }
}

void BatchBuilder::fill_pictures(int64_t task, PictureWriter& writer) {
  const auto [first, end, camera] = tasks_[task];
  const Field& field = layout_.fields()[*camera];
  const int64_t sample_bytes = std::ssize(field.offsets) * field.step_bytes;
  for (const Field::Origin& origin : field.origins[visits_[first].source]) {
    if (origin.feature) {
      fill_pictures_of(origin, task, writer);
      continue;
    }
    for (const Visit& visit : std::span(&visits_[first], end - first)) {
      std::memset(cell<uint8_t>(visit, field.column, sample_bytes), 0, sample_bytes);
      if (field.has_goal) std::memset(cell<uint8_t>(visit, field.goal_column, field.step_bytes), 0, field.step_bytes);
    }
  }
}

/// For those of the task's samples that have drawn this candidate. If none has, nothing of it is read.
void BatchBuilder::fill_pictures_of(const Field::Origin& origin, int64_t task, PictureWriter& writer) {
  const auto [first, end, camera] = tasks_[task];
  const Field& field = layout_.fields()[*camera];
  const std::optional<size_t> candidate = field.is_chosen ? std::optional(origin.slot) : std::nullopt;
  EpisodeCache::Pointer episode = samples_[visits_[first].sample].data;
  std::vector<PictureSlot> slots;
  for (const Visit& visit : std::span(&visits_[first], end - first)) {
    if (&drawn_origin(field, visit.source, visit.seed) != &origin) continue;
    if (!episode) episode = gatherer_.episodes().clips(visit.source, visit.episode, candidate);
    if (!can_fill(task, visit, *episode)) continue;
    auto* pixels = cell<uint8_t>(visit, field.column, std::ssize(field.offsets) * field.step_bytes);
    for (const int64_t offset : field.offsets) {
      slots.push_back(
          {std::clamp<int64_t>(visit.step + offset, 0, episode->length - 1), pixels, visit.seed, visit.sample});
      pixels += field.step_bytes;
    }
    if (!field.has_goal) continue;
    pixels = cell<uint8_t>(visit, field.goal_column, field.step_bytes);
    slots.push_back({goal_of(visit, *episode), pixels, visit.seed, visit.sample});
  }
  std::ranges::sort(slots, {}, &PictureSlot::frame);
  for (auto next = slots.begin(); next != slots.end();) {
    check_interrupt();
    const std::span<const PictureSlot> alike(next,
                                             std::ranges::upper_bound(slots, next->frame, {}, &PictureSlot::frame));
    next += std::ssize(alike);
    try {
      writer.write(field, origin, visits_[first].source, visits_[first].episode, episode->fields[origin.slot].clip,
                   alike, /*more_follow=*/next != slots.end());
    } catch (const Error& error) {
      if (!is_about_the_data(error)) throw;
      for (const PictureSlot& slot : alike) mark_damaged(task, slot.sample, error);
    }
  }
}

std::vector<Batch> BatchBuilder::finish() {
  size_t first = 0;
  for (Batch& batch : batches_) {
    const size_t end = first + batch.size;
    if (damage_.lower_bound({first, 0}) != damage_.lower_bound({end, 0})) {
      std::vector<int64_t> kept;
      for (size_t sample = first; sample < end; ++sample) {
        const auto found = damage_.lower_bound({sample, 0});
        if (found != damage_.end() && found->first.first == sample) {
          batch.damage.push_back(found->second);
        } else {
          kept.push_back(static_cast<int64_t>(sample - first));
        }
      }
      for (size_t i = 0; i < batch.columns.size(); ++i) keep_rows(batch.columns[i], layout_.columns()[i].count, kept);
      batch.size = std::ssize(kept);
    }
    first = end;
  }
  return std::move(batches_);
}

}  // namespace robospool
