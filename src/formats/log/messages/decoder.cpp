#include "formats/log/messages/decoder.h"

#include "base/limits.h"
#include "base/text.h"
#include "formats/log/messages/json_message.h"
#include "formats/log/messages/protobuf.h"
#include "formats/log/messages/ros_definition.h"
#include "formats/log/messages/ros_payload.h"

namespace robospool::logs {

Decoder::Decoder(const Channel& channel, const MessageLibrary& library, std::string_view example) {
  constexpr int64_t kMostDefinitionBytes = int64_t{16} << 20;
  limits::check(std::ssize(channel.definition), kMostDefinitionBytes, "the definition's size");
  if (channel.encoding == "cdr" || channel.encoding == "ros1") {
    type_ = compile_ros_type(channel, library);
    decode_ = channel.encoding == "cdr" ? decode_cdr : decode_ros1;
  } else if (channel.encoding == "protobuf") {
    type_ = compile_protobuf_type(channel.type, channel.definition);
    decode_ = decode_protobuf;
  } else if (channel.encoding == "json") {
    const bool has_schema = channel.definition_encoding == "jsonschema";
    type_ = compile_json_type(channel.type, has_schema ? channel.definition : std::string_view(), example);
    decode_ = decode_json;
  } else {
    throw Error(ErrorKind::Unsupported, "its messages are encoded as '{}'; cdr, ros1, protobuf and json are read",
                shortened(channel.encoding, 40));
  }
}

Value Decoder::decode(std::string_view payload) {
  tape_.reset();
  decode_(*type_, payload, tape_);
  return {*type_, tape_[0], &tape_[0]};
}

}  // namespace robospool::logs
