// Bytes that go to a FILE one at a time are gathered in its buffer, and libc's own `write` of that
// cannot be seen. So the buffer is looked at when it is full, flushed or closed, and at exit.
#pragma once

#include <cstdio>

#include "call_paths.h"

namespace padlens::runtime {

// Before this many bytes are added, which are too few to be judged by themselves.
void before_putting(const char* sink, const Caller& caller, FILE* file, size_t count);

}  // namespace padlens::runtime
