#include "model/format_settings.h"

namespace robospool {

std::string FormatSettings::text(std::string_view flag) const {
  const auto found = texts.find(flag);
  return found == texts.end() ? "" : found->second;
}

bool FormatSettings::is_on(std::string_view flag) const {
  const auto found = switches.find(flag);
  return found != switches.end() && found->second;
}

Json FormatSettings::to_json() const {
  Json json = Json::object();
  for (const auto& [flag, text] : texts) {
    if (!text.empty()) json[flag] = text;
  }
  for (const auto& [flag, is_on] : switches) {
    if (is_on) json[flag] = true;
  }
  return json;
}

}  // namespace robospool
