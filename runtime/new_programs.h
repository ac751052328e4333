// Hands the runtime on to the programs that this one starts, if the watcher says that they can take
// it. Its variables are not in this program's environment, so they are added to each new one.
#pragma once

namespace padlens::runtime {

// `awaited` is the one program to watch if this one only launches it, and otherwise null.
void prepare_to_hand_on(const char* awaited);
// For one that starts in a way that the runtime cannot follow.
void note_unwatched_program();

}  // namespace padlens::runtime
