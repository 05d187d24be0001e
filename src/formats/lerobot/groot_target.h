#pragma once

namespace robospool::lerobot {

/// v2.1 with what GR00T needs beside it.
inline constexpr const char* kGrootTarget = "groot";
/// In the side file: the target, where the files alone do not tell it.
inline constexpr const char* kWrittenForKey = "written_for";

}  // namespace robospool::lerobot
