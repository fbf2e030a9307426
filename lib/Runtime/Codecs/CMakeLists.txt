add_library(pipec_codecs OBJECT
  Bmp.cpp
  Exif.cpp
  HuffmanTable.cpp
  Image.cpp
  Jpeg.cpp
  JpegHook.cpp
  JpegScan.cpp
  Png.cpp
  Reduction.cpp
  Webp.cpp
  WindowWriter.cpp)
target_link_libraries(pipec_codecs PUBLIC ${PIPEC_JPEG_LIBRARY} ${PIPEC_SPNG_LIBRARY}
                                          ${PIPEC_WEBP_LIBRARY} ${PIPEC_WEBPDEMUX_LIBRARY})
