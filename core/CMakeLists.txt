find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(absl REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig)
if(PADLENS_DWARF AND PkgConfig_FOUND)
  pkg_check_modules(READERS IMPORTED_TARGET libdw libelf libbpf libdeflate libzstd liblz4 liblzma zlib)
endif()
find_library(ZYDIS Zydis)

# A part that needs more than the C++ library is left out where that is missing. A file named
# absent.cpp then stands in for it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
add_library(padlens_core STATIC)

if(PADLENS_DWARF AND READERS_FOUND)
  list(FILTER sources EXCLUDE REGEX "^(sources|target)/absent")
  target_link_libraries(padlens_core PUBLIC PkgConfig::READERS)
else()
  message(STATUS "No libdw, or no libbpf, zstd, lz4, xz or zlib: types and memory come from LLDB alone")
  list(FILTER sources EXCLUDE REGEX "^(sources/(elf/|dwarf/|btf/|debug_info)|target/linux/)")
endif()

if(PADLENS_DWARF AND READERS_FOUND AND LINUX AND
   (CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64" OR (CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND ZYDIS)))
  list(FILTER sources EXCLUDE REGEX "^verbs/leaks/absent")
  target_include_directories(padlens_core PUBLIC ../runtime ../runtime/arch/${CMAKE_SYSTEM_PROCESSOR})
  # AArch64's hooks need no library, so they are built on x86-64 too, for their unit tests.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    target_link_libraries(padlens_core PRIVATE ${ZYDIS})
  else()
    list(FILTER sources EXCLUDE REGEX "^target/arch/x86_64/")
  endif()
  set(PADLENS_LEAKS ON PARENT_SCOPE)
else()
  message(STATUS "No leaks verb: it needs Linux and libdw, and AArch64 or x86-64 with Zydis")
  list(FILTER sources EXCLUDE REGEX "^(verbs/leaks/watcher/|target/arch/(x86_64/|aarch64/|poison|result_flow))")
endif()

target_sources(padlens_core PRIVATE ${sources})
target_include_directories(padlens_core PUBLIC .)
file(READ output/page.html PAGE)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS output/page.html)
configure_file(output/page_template.h.in generated/page_template.h @ONLY)
target_include_directories(padlens_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(padlens_core PUBLIC PADLENS_VERSION="${PROJECT_VERSION}")
# Debian's Abseil is older than libstdc++ 16: it includes <ciso646>, and counts on <cstdint>.
target_compile_options(padlens_core PUBLIC -Wno-cpp "$<$<CXX_COMPILER_ID:Clang>:SHELL:-include cstdint>")
target_link_libraries(padlens_core
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json absl::flat_hash_map absl::flat_hash_set absl::strings
  PRIVATE CLI11::CLI11 Threads::Threads ${CMAKE_DL_LIBS})

# Most of the compile time goes into library headers. So those are precompiled, and each folder is
# compiled as one unit.
target_precompile_headers(padlens_core PRIVATE
  <algorithm> <chrono> <deque> <filesystem> <functional> <map> <ranges> <set> <thread> <variant>
  <absl/container/flat_hash_map.h> <fmt/format.h> <nlohmann/json.hpp>)
set_target_properties(padlens_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  string(REPLACE "/" "_" group ${folder})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
