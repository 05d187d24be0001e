#include "jobs/stats_spool.h"

#include <algorithm>

#include <arrow/array/array_base.h>

#include "base/bytes.h"
#include "base/interrupt.h"
#include "model/columns.h"

namespace robospool {
namespace {

constexpr int64_t kPieceBytes = 1 << 18;

}  // namespace

NumberSpool::NumberSpool(const Schema& schema, const std::vector<size_t>& features, int64_t episodes)
    : records_(episodes) {
  for (const size_t position : features) {
    const Feature& feature = schema.features[position];
    const bool is_narrow = feature.dtype == DType::Float32 || byte_width(feature.dtype) <= 2;
    fields_.push_back({position, is_narrow ? DType::Float32 : DType::Float64, value_count(feature.shape), step_bytes_});
    step_bytes_ += fields_.back().step_bytes();
  }
}

void NumberSpool::store(int64_t number, const Episode& episode) {
  const Record& record = records_[number] = {size_.fetch_add(episode.length * step_bytes_), episode.length};
  if (record.steps == 0) return;
  for (const Field& field : fields_) {
    const ArrayPtr& values = episode.columns[field.position].values;
    // Floats keep their bytes, and a null among them is already NaN.
    const bool is_ready = describe_type(values->type()).dtype == field.dtype;
    const Bytes bytes = numbers_as_bytes(is_ready ? values : number_column(numbers_as_doubles(values), field.dtype));
    file_.write(record.offset + record.steps * field.bytes_before, bytes->size(), bytes->data());
  }
}

void NumberSpool::replay(size_t feature, const std::function<void(const ArrayPtr&)>& visit) const {
  const Field& field = fields_[feature];
  const int64_t piece_steps = std::max<int64_t>(1, kPieceBytes / field.step_bytes());
  const Bytes piece = allocate_bytes(piece_steps * field.step_bytes());
  int64_t steps = 0;
  const auto hand_over = [&] {
    check_interrupt();
    const Bytes filled = arrow::SliceBuffer(piece, 0, steps * field.step_bytes());
    visit(shaped(numbers_from_bytes(field.dtype, filled), {field.values_per_step}, steps));
    steps = 0;
  };
  for (const Record& record : records_) {
    for (int64_t first = 0; first < record.steps;) {
      const int64_t count = std::min(record.steps - first, piece_steps - steps);
      file_.read_into(record.offset + record.steps * field.bytes_before + first * field.step_bytes(),
                      count * field.step_bytes(), piece->mutable_data() + steps * field.step_bytes());
      first += count;
      steps += count;
      if (steps == piece_steps) hand_over();
    }
  }
  if (steps > 0) hand_over();
}

std::vector<double> NumberSpool::read(int64_t episode, size_t position) const {
  const Field& field = *std::ranges::find(fields_, position, &Field::position);
  const Record& record = records_[episode];
  const Bytes bytes = allocate_bytes(record.steps * field.step_bytes());
  file_.read_into(record.offset + record.steps * field.bytes_before, bytes->size(), bytes->mutable_data());
  return numbers_as_doubles(numbers_from_bytes(field.dtype, bytes));
}

}  // namespace robospool
