// The functions through which bytes leave a program.
#pragma once

namespace padlens::runtime {

// A C++ library may have been unloaded, and the next one lies elsewhere.
void forget_library_functions();

}  // namespace padlens::runtime
