#include "views/content.h"

#include <arrow/array/array_base.h>
#include <arrow/scalar.h>

#include "base/arrow_status.h"
#include "base/interrupt.h"
#include "media/video.h"
#include "model/columns.h"
#include "model/value_json.h"

namespace robospool {

ArrayPtr meaning_of(const DatasetInfo& info, size_t feature, const Episode& episode) {
  const ArrayPtr& values = episode.columns[feature].values;
  const std::vector<std::string>* table = info.table_of(info.schema.features[feature]);
  if (table == nullptr || has_nulls(values)) return values;
  std::vector<std::string_view> texts;
  for (const int64_t number : numbers_as_integers(values)) {
    if (number < 0 || number >= std::ssize(*table)) return values;
    texts.emplace_back((*table)[number]);
  }
  return text_column(texts);
}

Digest digest_of_values(const ArrayPtr& values) {
  Hasher hasher;
  const auto [dtype, shape] = describe_type(values->type());
  const bool is_plain = dtype != DType::Other && is_fixed(shape) && !has_nulls(values);
  if (is_plain && is_number(dtype)) {
    hasher.add(view_of(numbers_as_bytes(values)));
  } else if (is_plain) {
    for (const std::string_view text : texts_of(values)) hasher.add(text);
  } else if (has_json_form(values->type())) {
    hasher.add(dump_json(column_to_json(values)));
  } else {
    for (int64_t row = 0; row < values->length(); ++row) hasher.add(ok(values->GetScalar(row))->ToString());
  }
  return hasher.digest();
}

Digest digest_of_pictures(const Clip& clip) {
  Hasher hasher;
  const auto& video = clip.video();
  for (int64_t i = 0; i < clip.size(); ++i) {
    check_interrupt();
    hasher.add(view_of(video ? video->read_packet(video->packet_of(clip.source_frame(i))) : clip.still(i)));
  }
  return hasher.digest();
}

}  // namespace robospool
