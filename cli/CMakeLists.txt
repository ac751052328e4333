add_executable(padlens main.cpp)
target_link_libraries(padlens PRIVATE padlens_core)
# Only here: inside a debugger, the allocator is the debugger's.
find_package(mimalloc QUIET)
if(mimalloc_FOUND AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_libraries(padlens PRIVATE mimalloc)
  target_compile_definitions(padlens PRIVATE PADLENS_MIMALLOC)
endif()
install(TARGETS padlens RUNTIME DESTINATION bin COMPONENT main)
