#pragma once

#include "base/arrow_status.h"
