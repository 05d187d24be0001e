#pragma once

#include <string>

#include "model/dataset.h"

namespace robospool {

/// A format whose metadata names its datasets puts that name in its entry of DatasetInfo::declarations, under this key.
inline constexpr const char* kPublishedNameKey = "published_name";

/// The name by which a well-known dataset can be recognised, or empty. DatasetInfo::name will not do, since it is often
/// only a folder's.
inline std::string published_name(const DatasetInfo& info) {
  for (const auto& [format, declaration] : info.declarations) {
    if (declaration.contains(kPublishedNameKey)) return text_member(declaration, kPublishedNameKey);
  }
  return {};
}

}  // namespace robospool
