cmake_minimum_required(VERSION 3.25)
project(padlens VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Shows every bit of a C or C++ object: members, values and padding")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections)
if(NOT APPLE)
  add_link_options(LINKER:--as-needed LINKER:--gc-sections)
endif()

option(PADLENS_DWARF "Build the DWARF reader, which needs libdw" ON)
option(PADLENS_TESTS "Build the tests" OFF)

# The build tree has the shape of an installed one, so that the parts find each other alike.
set(PADLENS_HOME lib/padlens)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${PADLENS_HOME})

add_subdirectory(core)
add_subdirectory(cli)
add_subdirectory(plugin)
add_subdirectory(python)
if(PADLENS_LEAKS)
  add_subdirectory(runtime)
endif()
