#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/lerobot/info.h"
#include "media/video.h"
#include "model/schema.h"
#include "table/parquet_file.h"

namespace robospool::lerobot {

enum class Storage {
  Column,    // Values in the data files.
  Pictures,  // Picture files in the data files.
  Pixels,    // Arrays of pixels in the data files.
  Video,
};

/// A step feature, and where its values are.
struct Field {
  Feature feature;
  /// Its key in info.json, and the name of its column or its folder of videos.
  std::string key;
  Storage storage = Storage::Column;
  /// The side file says that it was no camera, whatever its shape.
  bool is_plain_tensor = false;
};

/// Whether `key` is one of the five columns that LeRobot adds to every dataset.
bool is_built_in(std::string_view key);

/// A camera's "info" in its entry of info.json. Writers have kept it under "video_info" too.
Json camera_settings(const Json& entry);

std::vector<Field> declared_fields(const Info& info);

/// Corrects the declarations by what a data file holds, and adds its undeclared columns. Types only ever widen, so it
/// can be called for one file after another. Up to `sample_rows` rows of a column are tried where its type differs.
void fit_to_data(std::vector<Field>& fields, const ParquetFile& table, const Path& root, int64_t sample_rows,
                 Findings& findings);

/// Corrects a camera's declaration by its stream.
void fit_to_video(Field& field, const Video& video, const Path& file, Findings& findings);

}  // namespace robospool::lerobot
