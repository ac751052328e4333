file(GLOB sources CONFIGURE_DEPENDS *.cpp arch/${CMAKE_SYSTEM_PROCESSOR}/*.cpp)
add_library(padlens_runtime MODULE ${sources})
set_target_properties(padlens_runtime PROPERTIES OUTPUT_NAME padlens-runtime UNITY_BUILD ON
                      UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(padlens_runtime PRIVATE . arch/${CMAKE_SYSTEM_PROCESSOR})
# It joins programs of any kind, so it brings no C++ library, and no sanitizer, with it.
target_compile_options(padlens_runtime PRIVATE
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(padlens_runtime PRIVATE -fno-sanitize=all LINKER:-z,now
                    LINKER:-z,separate-code LINKER:-Bsymbolic)
install(TARGETS padlens_runtime LIBRARY DESTINATION ${PADLENS_HOME} COMPONENT main)
if(SKBUILD)
  add_dependencies(padlens_python padlens_runtime)
  install(TARGETS padlens_runtime LIBRARY DESTINATION padlens COMPONENT python)
endif()
