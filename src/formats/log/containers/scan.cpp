#include "formats/log/containers/scan.h"

#include "base/interrupt.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/log/containers/inflate.h"

namespace robospool::logs {
namespace {

constexpr int64_t kMostChannels = 100'000;

}  // namespace

void Scan::begin_file(int32_t place, const Path& file) {
  place_ = place;
  file_ = file.str();
  file_messages_ = 0;
}

int Scan::add_channel(Channel channel) {
  channel.type = replaced(channel.type, "/msg/", "/");
  Hasher hasher;
  hasher.add(channel.topic).add(channel.type).add(channel.encoding);
  hasher.add(channel.definition_encoding).add(channel.definition);
  const auto [known, is_new] = channels_.emplace(hasher.digest(), contents_.channels.size());
  if (is_new) {
    limits::check(std::ssize(channels_), kMostChannels, "the number of channels");
    definition_bytes_ += std::ssize(channel.topic) + std::ssize(channel.type) + std::ssize(channel.definition) +
                         std::ssize(channel.encoding) + std::ssize(channel.definition_encoding);
    limits::check(definition_bytes_, limits::kMetadataBytes, "the size of the channels' definitions");
    channel.index = known->second;
    contents_.channels.push_back(std::move(channel));
  }
  return known->second;
}

void Scan::add_message(int channel, Message message) {
  check_interrupt();
  Channel& owner = contents_.channels[channel];
  message.locator.file = place_;
  message.locator.size = std::ssize(message.payload);
  std::string inflated;
  // CDR starts with a zero, so this holds without the metadata.yaml that would say so.
  if (message.payload.starts_with(kZstdMagic) && owner.encoding == "cdr") {
    inflated = inflate_whole("zstd", message.payload);
    message.payload = inflated;
    message.locator.is_packed = 1;
  }
  ++owner.messages;
  ++file_messages_;
  visit_(owner, message);
}

void Scan::cut_short(std::string_view loss) {
  contents_.findings.push_back(
      {.code = "log-cut-short",
       .severity = Severity::Error,
       .message = fmt::format("the log was never closed, or has lost its end: {} could be read, and {}",
                              counted(file_messages_, "message"), loss),
       .place = {.file = file_}});
}

void Scan::cut_short(int64_t unread) {
  if (unread == 0) return cut_short("any that came later are missing");
  cut_short(fmt::format("any in the rest of its last {}, or later, are missing", counted(unread, "byte")));
}

}  // namespace robospool::logs
