find_library(PIPEC_JPEG_LIBRARY jpeg REQUIRED)
find_library(PIPEC_SPNG_LIBRARY spng REQUIRED)

add_library(pipec_codecs OBJECT
  Exif.cpp
  HuffmanTable.cpp
  Image.cpp
  Jpeg.cpp
  JpegHook.cpp
  JpegScan.cpp
  Png.cpp
  WindowWriter.cpp)
target_link_libraries(pipec_codecs PUBLIC ${PIPEC_JPEG_LIBRARY} ${PIPEC_SPNG_LIBRARY})
