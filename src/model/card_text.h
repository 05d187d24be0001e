#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "model/documents.h"

/// Takes a card apart into the author's words and ours, and puts one together.
namespace robospool {

/// A card that was pushed has all of our Markdown between these two comments.
inline constexpr std::string_view kPushedStart = "<!-- robospool push writes from here to its end mark anew.";
inline constexpr std::string_view kPushedEnd = "\n<!-- robospool push: end -->";

/// The top-level entries of front matter. They stay as typed, since parsing loses whether a scalar was quoted.
std::vector<std::string> header_entries(std::string_view header);
std::string key_of(const std::string& entry);
bool has_key(std::string_view header, const std::string& key);
/// `header`, and then the entries of `more` whose keys it lacks.
std::string with_missing_entries(std::string header, std::string_view more);

/// Markdown that shows the text and gives it no meaning. Empty for no text.
std::string plain_section(std::string_view title, std::string_view text);
/// The description and the credits.
std::array<std::string, 4> plain_sections(const DatasetInfo& info);

/// The author's part of the card of the dataset that `info` describes.
Documents parse_card_text(std::string_view card, const DatasetInfo& info);
/// The card's entries that describe the dataset's files.
std::string layout_header(std::string_view card);

std::string compose_card(const DatasetInfo& info, const Documents& documents, const GeneratedCard& generated);

}  // namespace robospool
