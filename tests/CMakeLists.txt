find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(padlens_unit_tests ${sources})
set_target_properties(padlens_unit_tests PROPERTIES UNITY_BUILD ON
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(padlens_unit_tests PRIVATE padlens_core GTest::gtest_main rapidcheck)
add_test(NAME unit COMMAND padlens_unit_tests)
set_tests_properties(unit PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")

# With PADLENS_FUZZ these are fuzzers. Without it they only replay the inputs that they are given.
foreach(name command_line debug_info heap saved_scan)
  add_executable(fuzz_${name} fuzz/${name}.cpp)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(fuzz_${name} PRIVATE padlens_core)
  if(PADLENS_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE fuzz/replay.cpp)
  endif()
endforeach()
