// A bare `layout`: the records of the selected frame, and its pointers that lead nowhere.
#pragma once

#include "verbs/context.h"
#include "verbs/show/report.h"

namespace padlens {

FrameReport survey_frame(Context& context);

}  // namespace padlens
