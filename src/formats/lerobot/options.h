#pragma once

/// The flags of `repair` that only LeRobot datasets need. format.cpp describes them.
namespace robospool::lerobot {

inline constexpr const char* kTrimToVideo = "--trim-to-video";
inline constexpr const char* kCloseGaps = "--close-gaps";
inline constexpr const char* kTasksFrom = "--tasks-from";
inline constexpr const char* kLayoutChoice = "--layout";

}  // namespace robospool::lerobot
