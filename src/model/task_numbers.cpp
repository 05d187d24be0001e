#include "model/task_numbers.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/type.h>

#include "base/arrow_status.h"
#include "model/conform.h"

namespace robospool {
namespace {

ArrayPtr renumbered_as(const TypePtr& type, const ArrayPtr& column, std::span<const int64_t> numbers,
                       UnknownTask unknown) {
  if (type->num_fields() == 1) {
    // Concatenating leaves a slice with only its own items.
    const auto lists = ok(arrow::Concatenate({conform(column, type)}))->data()->Copy();
    const ArrayPtr items = arrow::MakeArray(lists->child_data[0]);
    lists->child_data[0] = renumbered_as(items->type(), items, numbers, unknown)->data();
    return arrow::MakeArray(lists);
  }
  const ArrayPtr wide = conform(column, arrow::int64());
  arrow::Int64Builder renumbered;
  for (const std::optional<int64_t> task : static_cast<const arrow::Int64Array&>(*wide)) {
    if (task >= 0 && task < std::ssize(numbers)) {
      ok(renumbered.Append(numbers[*task]));
    } else {
      ok(renumbered.AppendOrNull(task >= 0 && unknown == UnknownTask::BecomesNone ? -1 : task));
    }
  }
  return conform(ok(renumbered.Finish()), type);
}

}  // namespace

ArrayPtr renumber_tasks(const ArrayPtr& column, const Feature& feature, std::span<const int64_t> numbers,
                        UnknownTask unknown) {
  return renumbered_as(feature.type(), column, numbers, unknown);
}

}  // namespace robospool
