#include "model/writer.h"

#include <fmt/ranges.h>

#include "base/text.h"

namespace robospool {

void require_known_classes(const Feature& feature, size_t known, const DatasetInfo& info) {
  const std::vector<std::string>* names = info.table_of(feature);
  if (names == nullptr || names->size() <= known) return;
  throw Error(ErrorKind::Unsupported, "the new episodes have classes that the dataset's ClassLabel lacks: {}",
              shortened(fmt::to_string(fmt::join(std::span(*names).subspan(known), ", ")), 200))
      .at({.feature = feature.name})
      .advise("Merge the datasets into a new one, which gets the classes of both.");
}

}  // namespace robospool
