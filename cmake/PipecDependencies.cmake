# Every library that the build needs, with its packages. All that are missing are reported at once.

include(PipecRequire)

find_package(Threads REQUIRED)
# glibc has it, but the header of conda's libiconv names functions of its own.
find_package(Iconv REQUIRED)

pipec_require(oneTBB DEBIAN libtbb-dev CONDA tbb-devel PACKAGE TBB)
pipec_require(fmt DEBIAN libfmt-dev CONDA fmt PACKAGE fmt)
pipec_require(nlohmann-json DEBIAN nlohmann-json3-dev CONDA nlohmann_json PACKAGE nlohmann_json)
pipec_require(pugixml DEBIAN libpugixml-dev CONDA pugixml PACKAGE pugixml)
pipec_require("libcurl 7.87 or later" DEBIAN libcurl4-openssl-dev CONDA libcurl
              PACKAGE CURL 7.87 HEADER curl/curl.h)
pipec_require(zlib DEBIAN zlib1g-dev CONDA zlib PACKAGE ZLIB)
pipec_require(zstd DEBIAN libzstd-dev CONDA zstd HEADER zstd.h LIBRARIES zstd)
pipec_require(ISA-L DEBIAN libisal-dev CONDA isa-l HEADER isa-l/igzip_lib.h LIBRARIES isal)
pipec_require(xxHash DEBIAN libxxhash-dev CONDA xxhash HEADER xxhash.h LIBRARIES xxhash)
pipec_require(Highway DEBIAN libhwy-dev CONDA libhwy HEADER hwy/highway.h LIBRARIES hwy)
pipec_require(libjpeg-turbo DEBIAN libjpeg62-turbo-dev CONDA libjpeg-turbo
              HEADER jpeglib.h LIBRARIES jpeg)
pipec_require(libwebp DEBIAN libwebp-dev CONDA libwebp-base
              HEADER webp/demux.h LIBRARIES webp webpdemux)
pipec_require(simdjson DEBIAN libsimdjson-dev CONDA simdjson HEADER simdjson.h LIBRARIES simdjson)
pipec_require(fast_float DEBIAN libfast-float-dev CONDA fast_float HEADER fast_float/fast_float.h)
pipec_require(utf8proc DEBIAN libutf8proc-dev CONDA libutf8proc
              HEADER utf8proc.h LIBRARIES utf8proc)

# Few systems package these three, so PIPEC_FETCH_MISSING can build them from their sources.
pipec_require(libspng DEBIAN libspng-dev HEADER spng.h LIBRARIES spng
  URL https://github.com/randy408/libspng/archive/v0.7.3.tar.gz
  SHA256 a50cadbe808ffda1a7fab17d145f52a23b163f34b3eb3696c7ecb5a52340fc1d
  FOLDER spng SOURCE spng.c LINK ZLIB::ZLIB m)
pipec_require(FarmHash DEBIAN libfarmhash-dev HEADER farmhash.h LIBRARIES farmhash
  URL https://github.com/google/farmhash/archive/0d859a811870d10f53a594927d0d0b97573ad06d.tar.gz
  SHA256 18392cf0736e1d62ecbb8d695c31496b6507859e8c75541d7ad0ba092dc52115
  FOLDER src SOURCE farmhash.cc)
pipec_require(protozero DEBIAN libprotozero-dev HEADER protozero/pbf_reader.hpp
  URL https://github.com/mapbox/protozero/archive/v1.7.1.tar.gz
  SHA256 27e0017d5b3ba06d646a3ec6391d5ccc8500db821be480aefd2e4ddc3de5ff99
  FOLDER include)

if(PIPEC_BUILD_COMPILER)
  pipec_require(CLI11 DEBIAN libcli11-dev CONDA cli11 PACKAGE CLI11)
  # The CMake files of these stop at the first part that they miss, so they are read only later.
  pipec_require("MLIR 22" DEBIAN libmlir-22-dev CONDA mlir=22 LLVM_PROJECT MLIR)
  pipec_require("LLVM 22" DEBIAN llvm-22-dev CONDA llvmdev=22 LLVM_PROJECT LLVM)
  pipec_require("LLD 22" DEBIAN liblld-22-dev CONDA lld=22 LLVM_PROJECT LLD)
  pipec_require("mlir-tblgen 22" DEBIAN mlir-22-tools CONDA mlir=22 LLVM_TOOL mlir-tblgen)
endif()

if(PIPEC_BUILD_PYTHON)
  pipec_require("Python 3.11 or later, with its headers" DEBIAN python3-dev CONDA python
                PACKAGE Python 3.11 COMPONENTS Interpreter Development.Module)
endif()

if(PIPEC_BUILD_TESTS)
  pipec_require(GoogleTest DEBIAN libgtest-dev libgmock-dev CONDA gtest gmock
                PACKAGE GTest HEADER gmock/gmock.h)
endif()

pipec_report_missing()

# The sources follow Debian's fmt 9. Later releases moved `join` and `format` to this header.
find_package(fmt QUIET)
if(fmt_VERSION VERSION_GREATER_EQUAL 11)
  set_property(TARGET fmt::fmt APPEND PROPERTY INTERFACE_COMPILE_OPTIONS "SHELL:-include fmt/ranges.h")
endif()
