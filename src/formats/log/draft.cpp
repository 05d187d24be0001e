#include "formats/log/draft.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "formats/log/meaning.h"
#include "model/customary_names.h"

namespace robospool::logs {
namespace {

/// JSON's strings and lists of them are TOML too.
std::string toml_text(const std::string& text) { return dump_json(text); }

std::string toml_list(const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  std::ranges::transform(texts, std::back_inserter(items), toml_text);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

/// Left before right, and each arm before its gripper. Trainers pair the action with the state by place, which the
/// alphabet of their topics would not respect.
std::pair<int, bool> place_in_robot(const ChosenStream* stream) {
  const std::string& topic = stream->request.topic;
  return {has_word(topic, {"left"}) ? 0 : has_word(topic, {"right"}) ? 1 : 2, is_gripper_alone(*stream)};
}

std::string joined_feature(const Choice& choice, bool ChosenStream::* may_be, std::string_view name) {
  std::vector<const ChosenStream*> streams;
  for (const ChosenStream& stream : choice.streams) {
    if (stream.feature.name == name) return "";
    if (stream.*may_be) streams.push_back(&stream);
  }
  std::ranges::stable_sort(streams, {}, place_in_robot);
  std::vector<std::string> parts;
  std::vector<std::string> elements;
  for (const ChosenStream* stream : streams) {
    parts.push_back(stream->feature.name);
    for (const std::string& element : stream->request.elements) elements.push_back(parts.back() + "." + element);
  }
  if (parts.empty()) return "";
  if (parts.size() == 1) {
    return fmt::format(
        "\n# Only the gripper was found. Name the arm's stream, and remove the # signs.\n"
        "# [[feature]]\n# name = \"{}\"\n# from = [\"ARM\", {}]\n",
        name, toml_text(parts[0]));
  }
  return fmt::format("\n# A guess: keep the parts that belong.\n[[feature]]\nname = \"{}\"\nfrom = {}\nnames = {}\n",
                     name, toml_list(parts), toml_list(elements));
}

}  // namespace

std::string draft_recipe(const Choice& choice, double fps) {
  std::string text = fmt::format("version = 1\nfps = {}\n\n[source]\nclock = \"log\"  # or \"header\"\n", fps);
  text += choice.task_topic.empty() ? "# task = \"/topic\"  # text that holds the instruction\n"
                                    : fmt::format("task = {}\n", toml_text(choice.task_topic));
  text += "# marker = \"/topic\"  # starts and ends episodes; or gap = SECONDS\n";
  for (const ChosenStream& stream : choice.streams) {
    const StreamRequest& request = stream.request;
    text +=
        fmt::format("\n[[source.stream]]\nname = {}\ntopic = {}\n", toml_text(request.name), toml_text(request.topic));
    if (!request.field.empty()) text += fmt::format("field = {}\n", toml_text(request.field));
    if (stream.content == Series::Content::Joints) text += fmt::format("elements = {}\n", toml_list(request.elements));
    if (request.kind == streams::Kind::Command) text += "kind = \"command\"\n";
    if (request.kind == streams::Kind::Latched) text += "kind = \"latched\"\n";
  }
  return text + joined_feature(choice, &ChosenStream::may_be_state, kMainState) +
         joined_feature(choice, &ChosenStream::may_be_action, kMainAction);
}

}  // namespace robospool::logs
