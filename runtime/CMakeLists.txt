add_library(padlens_runtime MODULE aside.cpp channel.cpp heap.cpp inspect.cpp sinks.cpp)
set_target_properties(padlens_runtime PROPERTIES OUTPUT_NAME padlens-runtime)
# It joins programs of any kind, so it brings no C++ library, and no sanitizer, with it.
target_compile_options(padlens_runtime PRIVATE
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(padlens_runtime PRIVATE -fno-sanitize=all -static-libgcc LINKER:-z,now)
install(TARGETS padlens_runtime LIBRARY DESTINATION ${PADLENS_HOME} COMPONENT main)
if(SKBUILD)
  add_dependencies(padlens_python padlens_runtime)
  install(TARGETS padlens_runtime LIBRARY DESTINATION padlens COMPONENT python)
endif()
