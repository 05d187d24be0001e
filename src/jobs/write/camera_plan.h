#pragma once

#include <optional>
#include <string>
#include <vector>

#include "media/recode.h"
#include "model/writer.h"

namespace robospool {

struct CodingOptions {
  /// Each is "CODING" or "GLOB=CODING". The last that applies to a camera counts.
  std::vector<std::string> codecs;
  std::optional<int> crf;
  std::optional<int> gop;
  std::string preset;
  std::optional<int> jpeg_quality;
  bool lossless = false;
};

/// What becomes of one camera's pictures.
struct CameraPlan {
  /// A position in the schema.
  size_t feature = 0;
  /// What is written where pictures are coded anew.
  EncoderSettings encoder;
  /// The codings that are copied as they come. Empty if everything is coded anew.
  std::vector<Coding> copied;
  /// Whether video may be copied from the key frame before a cut. See padding_of().
  bool allows_padding = false;
  /// The user's --lossless, or a camera of labels or depth that no --codec names.
  bool forbids_loss = false;

  bool copies(const Clip& clip) const;
  /// Throws Unsupported if writing the clip, copied or not, would lose its sound or pixels that must be kept.
  void require_nothing_lost(const Clip& clip, bool is_copied) const;
};

/// One plan for each camera. Throws Usage where the options ask for what the target or the camera cannot have.
/// When appending, each camera arrives as `existing` holds it: in its coding, pixel format and scale of depth.
std::vector<CameraPlan> plan_cameras(const DatasetInfo& source, const Target& target, const CodingOptions& options,
                                     const DatasetInfo* existing = nullptr);

/// The coding that the camera will have in the target.
Coding written_coding(const CameraPlan& plan, const Feature& camera);
/// The camera as the target will describe it. A tensor that the user has had coded with loss is an ordinary one.
Camera written_camera(const CameraPlan& plan, const Feature& camera);

}  // namespace robospool
