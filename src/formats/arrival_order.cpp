#include "formats/arrival_order.h"

#include <string>

#include "formats/hf/layout.h"
#include "formats/lerobot/own_files.h"
#include "formats/lerobot/split_folders.h"
#include "formats/rlds/metadata.h"

namespace robospool {

Arrival arrival_of(std::string_view name) {
  if (name == hf::kCardFile) return Arrival::Card;
  for (const std::string_view marker :
       {rlds::kInfoFile, lerobot::kInfoFile, lerobot::kSplitListName, hf::kDictFile, hf::kStateFile}) {
    if (name == marker) return Arrival::Marker;
    if (name.ends_with("/" + std::string(marker))) return Arrival::InnerMarker;
  }
  return Arrival::Data;
}

}  // namespace robospool
