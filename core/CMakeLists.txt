find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(absl REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig)
if(PADLENS_DWARF AND PkgConfig_FOUND)
  pkg_check_modules(LIBDW IMPORTED_TARGET libdw libelf)
endif()

file(GLOB sources CONFIGURE_DEPENDS
     support/*.cpp model/*.cpp abi/*.cpp program/*.cpp analysis/*.cpp render/*.cpp command/*.cpp)
add_library(padlens_core STATIC ${sources})
target_include_directories(padlens_core PUBLIC .)
target_compile_definitions(padlens_core PUBLIC PADLENS_VERSION="${PROJECT_VERSION}")
target_link_libraries(padlens_core
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json absl::flat_hash_map absl::flat_hash_set
  PRIVATE CLI11::CLI11 Threads::Threads ${CMAKE_DL_LIBS})

if(PADLENS_DWARF AND LIBDW_FOUND)
  file(GLOB reader CONFIGURE_DEPENDS dwarf/*.cpp)
  list(FILTER reader EXCLUDE REGEX "absent.cpp$")
  target_sources(padlens_core PRIVATE ${reader})
  target_link_libraries(padlens_core PRIVATE PkgConfig::LIBDW)
else()
  message(STATUS "No libdw: types come from LLDB alone")
  target_sources(padlens_core PRIVATE dwarf/absent.cpp)
endif()
