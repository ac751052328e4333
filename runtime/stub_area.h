// The part of the runtime's image into which the watcher writes stubs, and the way in for the stub
// of a named sink.
#pragma once

#include "protocol.h"

namespace padlens::runtime {

// Makes the area executable, and fills in what the watcher must know of it.
void open_stub_area(protocol::ModulesLoaded& facts);

}  // namespace padlens::runtime
