#pragma once

#include "media/ffmpeg.h"

namespace robospool {

/// Keeps SVT-AV1's encoders from harming each other. Before version 4, opening one clears and refills tables of the
/// whole process while the others' threads read them, and closing one frees a list that all share. So they go in
/// rounds: those that wait open one by one once the round before has closed, and then code side by side.
class Av1Turn {
 public:
  /// It takes `codec` with it when it goes. A thread may hold one turn at a time.
  explicit Av1Turn(Owned<AVCodecContext>& codec) : codec_(codec) {}
  Av1Turn(const Av1Turn&) = delete;
  Av1Turn& operator=(const Av1Turn&) = delete;
  ~Av1Turn();

  /// As avcodec_open2(). It returns when the encoder may be given pictures.
  int open();

 private:
  Owned<AVCodecContext>& codec_;
  bool is_in_round_ = false;
};

}  // namespace robospool
