// dump_log PATH [MSG_FOLDER] prints, as JSON, all that the containers and decoders make of the logs there, for tests to
// compare with what other libraries read. It fails unless threads of a child read each payload again.

#include <cstring>
#include <iostream>

#include <arrow/util/base64.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json.h"
#include "base/parallel.h"
#include "formats/log/containers/recording.h"
#include "formats/log/messages/decoder.h"

namespace robospool::logs {
namespace {

/// An array of numbers is "DTYPE:BASE64".
Json to_json(const Value& value) {
  const Type& type = value.type();
  if (type.kind == Type::Kind::Text) return std::string(value.bytes());
  if (type.is_numbers()) {
    return fmt::format("{}:{}", to_string(type.element->dtype), arrow::util::base64_encode(value.bytes()));
  }
  if (type.kind == Type::Kind::Number) {
    if (is_float(type.dtype)) return value.number();
    if (type.dtype != DType::UInt64) return value.integer();
    uint64_t number = 0;
    std::memcpy(&number, value.bytes().data(), sizeof number);
    return number;
  }
  Json parts = type.kind == Type::Kind::Array ? Json::array() : Json::object();
  for (int64_t i = 0; i < value.size(); ++i) {
    (type.kind == Type::Kind::Array ? parts[i] : parts[type.fields[i].name]) = to_json(value[i]);
  }
  return parts;
}

void read_again(const Recording& recording, const std::vector<Locator>& locators,
                const std::vector<std::string>& payloads) {
  const auto is_same = [&](int64_t i) { return view_of(recording.read(locators[i])) == payloads[i]; };
  if (locators.empty()) return;
  if (!is_same(0)) throw std::logic_error("the first locator gives other bytes");
  const pid_t child = fork();
  if (child == 0) {
    parallel_for(std::ssize(locators), 3, [&](int64_t i) {
      if (!is_same(i)) _exit(1);
    });
    _exit(0);
  }
  int status = 1;
  waitpid(child, &status, 0);
  if (status != 0) throw std::logic_error("a locator gives other bytes");
}

Json dump(const Recording& recording, const MessageLibrary& library) {
  Json messages = Json::array();
  std::map<int, Decoder> decoders;
  std::vector<Locator> locators;
  std::vector<std::string> payloads;
  const Contents contents = recording.scan([&](const Channel& channel, const Message& message) {
    Json entry = {{"topic", channel.topic}, {"time", message.log_time}, {"published", message.publish_time}};
    entry["payload"] = arrow::util::base64_encode(message.payload);
    try {
      Decoder& decoder = decoders.try_emplace(channel.index, channel, library, message.payload).first->second;
      entry["value"] = to_json(decoder.decode(message.payload));
    } catch (const Error& error) {
      entry["error"] = error.cause();
    }
    messages.push_back(std::move(entry));
    locators.push_back(message.locator);
    payloads.emplace_back(message.payload);
  });
  read_again(recording, locators, payloads);
  Json out = {{"files", Json::array()},
              {"channels", Json::array()},
              {"findings", Json::object()},
              {"metadata", contents.metadata},
              {"messages", std::move(messages)}};
  for (const Path& file : recording.files) out["files"].push_back(file.name());
  for (const Channel& channel : contents.channels) {
    out["channels"].push_back(Json::array({channel.topic, channel.type, channel.messages}));
  }
  for (const Finding& finding : contents.findings) out["findings"][finding.code] = finding.message;
  return out;
}

}  // namespace
}  // namespace robospool::logs

int main(int count, char** arguments) try {
  using namespace robospool;
  const auto library = count > 2 ? logs::MessageLibrary(Path::parse(arguments[2])) : logs::MessageLibrary();
  Json recordings = Json::array();
  for (const logs::Recording& recording : logs::find_recordings(Path::parse(arguments[1]).pinned())) {
    recordings.push_back(logs::dump(recording, library));
  }
  std::cout << dump_json(recordings);
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 1;
}
