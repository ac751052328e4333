add_executable(padlens main.cpp debugger.cpp)
target_link_libraries(padlens PRIVATE padlens_core)
install(TARGETS padlens RUNTIME DESTINATION bin COMPONENT main)
