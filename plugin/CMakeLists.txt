# The oldest headers serve best: one binary then loads in every later LLDB.
file(GLOB llvm_folders /usr/lib/llvm-*/include /opt/homebrew/opt/llvm/include)
list(SORT llvm_folders COMPARE NATURAL)
find_path(LLDB_INCLUDE_DIR lldb/API/SBDebugger.h HINTS ${llvm_folders})
if(NOT LLDB_INCLUDE_DIR)
  message(WARNING "No LLDB headers (liblldb-dev), so there will be no LLDB plugin")
  return()
endif()

add_library(padlens_plugin MODULE entry.cpp expression_ban.cpp lldb_host.cpp lldb_values.cpp
            lldb_watch.cpp sb_declarations.cpp sb_types.cpp)
set_target_properties(padlens_plugin PROPERTIES OUTPUT_NAME padlens)
# Searched last, as that folder may also have libc++'s cxxabi.h.
target_compile_options(padlens_plugin PRIVATE -idirafter${LLDB_INCLUDE_DIR})
# Not linked to liblldb: the plugin must bind to whichever LLDB loads it.
target_link_libraries(padlens_plugin PRIVATE padlens_core ${CMAKE_DL_LIBS})
if(APPLE)
  target_link_options(padlens_plugin PRIVATE LINKER:-undefined,dynamic_lookup)
else()
  # With -z now, a method that an LLDB lacks is a load error and not a later crash.
  target_link_options(padlens_plugin PRIVATE
    LINKER:-z,now LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endif()
set(ban ${PROJECT_BINARY_DIR}/${PADLENS_HOME}/no_expressions.h)
configure_file(no_expressions.h.in ${ban} COPYONLY)
configure_file(padlens_front.py ${PROJECT_BINARY_DIR}/${PADLENS_HOME}/padlens_front.py COPYONLY)
install(FILES ${ban} padlens_front.py DESTINATION ${PADLENS_HOME} COMPONENT main)
install(TARGETS padlens_plugin LIBRARY DESTINATION ${PADLENS_HOME} COMPONENT main)
set_target_properties(padlens_plugin PROPERTIES UNITY_BUILD ON)
