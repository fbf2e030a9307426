target_sources(pipec_commands PRIVATE
  Explain/Explain.cpp
  Explain/Graph.cpp
  Explain/Listing.cpp
  Preview/Canvas.cpp
  Preview/ContactSheet.cpp
  Preview/Fields.cpp
  Preview/Font.cpp
  Preview/Levels.cpp
  Preview/Pictures.cpp
  Preview/Preview.cpp
  Preview/Samples.cpp
  Preview/Table.cpp
  Preview/Wording.cpp
  Text.cpp)
# The runtime does not export its resampler.
target_link_libraries(pipec_commands
  PRIVATE pipec_kernels ${PIPEC_SPNG_LIBRARY} ${PIPEC_UTF8PROC_LIBRARY})
