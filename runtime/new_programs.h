// The functions through which a program starts another.
#pragma once

namespace padlens::runtime {

// Makes this process a launcher, such as a shell or a wrapper on the way to the watched program.
// Whatever it does to its environment, the program that it becomes gets the runtime too.
void hand_runtime_on(const char* shared_file, const char* program);

}  // namespace padlens::runtime
