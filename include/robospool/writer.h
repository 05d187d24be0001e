#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <robospool/array.h>

namespace robospool::v1 {

/// One feature's value. It only refers to the caller's memory, which the Writer copies.
struct Value {
  /// Numbers in row-major order, such as a std::vector or a std::span. They take the feature's shape.
  template <std::ranges::contiguous_range Range>
    requires Number<std::ranges::range_value_t<Range>> && (!std::is_convertible_v<const Range&, std::string_view>)
  Value(const Range& numbers)
      : dtype(dtype_of<std::ranges::range_value_t<Range>>()), bytes(std::as_bytes(std::span(numbers))) {}
  template <Number T>
  Value(const T& number) : Value(std::span(&number, 1)) {}
  template <std::convertible_to<std::string_view> Text>
  Value(const Text& text) : dtype(DType::String), bytes(std::as_bytes(std::span<const char>(std::string_view(text)))) {}
  Value(const Array& array) : dtype(array.dtype), shape(array.shape), bytes(array.bytes) {}
  /// Binary is for bytes, which for a camera are a JPEG, PNG or TIFF file.
  Value(DType type, std::span<const std::byte> content) : dtype(type), bytes(content) {}

  DType dtype;
  /// If it is given, it is checked against the feature's.
  std::optional<Shape> shape;
  std::span<const std::byte> bytes;
};

/// By the feature's name. "task" names the instruction.
using Values = std::map<std::string, Value>;

/// Where there are episodes to add to, what is left empty here is theirs, and what is given must agree with them.
struct WriterOptions {
  /// "lerobot" (the default), "lerobot-v2.1", "groot", "rlds", "hf" or "hf-parquet".
  std::string format = {};
  std::optional<double> fps = {};
  std::vector<Feature> features = {};
  std::string robot_type = {};
  std::string split = {};
  /// As --codec: "av1", or "*wrist*=png".
  std::vector<std::string> codecs = {};
  bool lossless = false;
  bool append = false;
  bool overwrite = false;
  WarningHandler on_warning = {};
};

/// Records a dataset step by step. Pictures are coded in the background; a call waits when that falls behind, and no
/// frame is dropped. A call that throws a Usage error has changed nothing. For one thread at a time.
///
/// Without close(), as after a kill, the saved episodes wait for `robospool finish` or for a Writer that appends.
class Writer {
 public:
  Writer(const std::filesystem::path& destination, const WriterOptions& options);
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;
  ~Writer();

  /// It needs every feature that is not per episode.
  void add_step(const Values& step);
  /// Ends the episode, which is on the disk once this returns. `fields` has every feature that is per episode, and may
  /// have a task for the steps that had none.
  void save_episode(const Values& fields = {});
  void discard_episode();
  /// With those that the destination already had.
  int64_t episode_count() const;
  /// Makes the dataset out of the saved episodes.
  void close();

 private:
  struct State;
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace robospool::v1
