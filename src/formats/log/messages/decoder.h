#pragma once

#include <string_view>

#include "formats/log/containers/channel.h"
#include "formats/log/messages/library.h"
#include "formats/log/messages/tape.h"
#include "formats/log/messages/value.h"

namespace robospool::logs {

/// Decodes the payloads of one channel. It serves one thread; a copy is cheap and shares the compiled type.
class Decoder {
 public:
  /// Compiles the definition. `example` is any one payload, which gives JSON the types that its schema does not.
  /// Throws Unsupported for another encoding and for a definition that is absent, recursive or vast, and Corrupt for
  /// one that cannot be parsed. Either need cost only this channel.
  Decoder(const Channel& channel, const MessageLibrary& library, std::string_view example);
  Decoder(const Decoder& other) : type_(other.type_), decode_(other.decode_) {}
  Decoder(Decoder&&) = default;
  Decoder& operator=(Decoder&&) = default;

  /// Always a Struct. A JSON message that is no object is the field `data` of one.
  const Type& type() const { return *type_; }
  /// Throws Corrupt if the payload does not fit the definition.
  Value decode(std::string_view payload);

 private:
  TypePtr type_;
  void (*decode_)(const Type&, std::string_view, Tape&) = nullptr;
  Tape tape_;
};

}  // namespace robospool::logs
