// Decodes a window of a JPEG with libjpeg-turbo, bit for bit as a whole decode would give it.
// It also decodes at a reduced scale, and from entry points.
// For ordinary files, JpegScan stands in for the library's entropy decoder where it can.

#include "Formats.h"
#include "JpegHook.h"
#include "JpegScan.h"
#include "WindowWriter.h"
#include "pipec/Runtime/Kernels/ScratchBuffer.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <span>
#include <string>

#include <jpeglib.h>
// This needs jpeglib.h first.
#include <jerror.h>

namespace pipec::runtime {
namespace {

/// Each scan is a pass over the whole image, so a small file with many could take hours.
constexpr int kMaxScans = 1000;
constexpr int kRowsPerRead = 8;

/// What a thread keeps between images. libjpeg's own state is not among it: that would lend one
/// file's tables to the next, if that one lacks its own.
struct Workspace {
  JpegScan scan;
  DcTable dcTables[NUM_HUFF_TBLS];
  AcTable acTables[NUM_HUFF_TBLS];
  ScratchBuffer rows;
};

Workspace &threadWorkspace() {
  thread_local auto workspace = std::make_unique<Workspace>();
  return *workspace;
}

HuffmanDefinition definitionOf(const JHUFF_TBL &table) {
  HuffmanDefinition definition;
  std::ranges::copy(table.bits, definition.counts.begin());
  std::ranges::copy(table.huffval, definition.symbols.begin());
  return definition;
}

/// The side of the square of samples that a block becomes.
int blockSide(const jpeg_component_info &component) {
#if JPEG_LIB_VERSION >= 70
  return component.DCT_h_scaled_size;
#else
  return component.DCT_scaled_size;
#endif
}

/// In place. The inks are stored inverted, as Adobe's programs write them.
void convertCmykToRgb(uint8_t *pixels, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    int white = pixels[4 * i + 3];
    for (int c = 0; c < 3; ++c)
      pixels[3 * i + c] = static_cast<uint8_t>((pixels[4 * i + c] * white + 127) / 255);
  }
}

/// libjpeg's callbacks must not return from an error. They throw, through its frames, and its
/// memory is released with this.
struct Decompressor : jpeg_decompress_struct {
  Decompressor() : jpeg_decompress_struct{} {}
  Decompressor(const Decompressor &) = delete;
  Decompressor &operator=(const Decompressor &) = delete;
  ~Decompressor() { jpeg_destroy_decompress(this); }
};

class JpegDecoder {
public:
  explicit JpegDecoder(std::string_view data) {
    info.err = jpeg_std_error(&errors);
    errors.error_exit = onError;
    errors.emit_message = onMessage;
    info.client_data = this;
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, reinterpret_cast<const uint8_t *>(data.data()), data.size());
    jpeg_set_marker_processor(&info, JPEG_APP0 + 1, onApp1);
    jpeg_read_header(&info, TRUE);
    header = {{info.image_height, info.image_width}, readOrientation(exif)};
  }

  bool hasOneHuffmanScan() { return !info.arith_code && !jpeg_has_multiple_scans(&info); }

  void reduce(int reduction) {
    info.scale_denom = reduction;
    jpeg_calc_output_dimensions(&info);
    header.stored = {info.output_height, info.output_width};
  }

  /// The result is the file up to its coded data, and then the scan's own form of that.
  void index(std::string_view data, const DecodeOptions &options,
             const std::function<char *(int64_t)> &allocate) {
    chooseColorSpace(options.channels);
    jpeg_start_decompress(&info);
    // Past the end of the file, libjpeg reads from a buffer of its own.
    if (ranOut)
      throw ImageError(kJpegCutShort);
    data.remove_suffix(unread().size());
    workspace.scan.open(unread(), describeScan());
    workspace.scan.findEntryPoints();
    countBlocks(options);
    char *out = allocate(std::ssize(data) + workspace.scan.indexedSize());
    workspace.scan.writeIndexed(std::ranges::copy(data, out).out);
  }

  void decode(const WindowWriter &writer, const DecodeOptions &options) {
    const ImageWindow &window = writer.storedWindow();
    chooseColorSpace(options.channels);
    bool isOrdinary = hasOneHuffmanScan();
    // Arithmetic codes may stop early, so only the end marker shows that nothing is lost.
    if (info.arith_code && unread().find("\xFF\xD9") == std::string_view::npos)
      throw ImageError(kJpegCutShort);

    // With several scans, this reads the whole file.
    jpeg_progress_mgr progress{.progress_monitor = onProgress};
    info.progress = &progress;
    jpeg_start_decompress(&info);
    info.progress = nullptr;
    bool isRefined = hasAllScans();
    if (!isRefined && ranOut)
      throw ImageError(kJpegCutShort);

    // Blocks that lack their last scans are smoothed, with a wide reach.
    int64_t firstColumn = isRefined ? cropColumns(window) : 0;
    if (isOrdinary) {
      // Without the hook, the scan still tells a file that is cut below the window.
      openScan(firstColumn, options.isIndexed);
      if (!hookMcuDecoder(info, onMcu))
        dropFillBytes();
    }
    jpeg_skip_scanlines(&info, window.y);
    readRows(writer, window.x - firstColumn);
    if (isOrdinary) {
      workspace.scan.checkComplete();
      countBlocks(options);
    }
  }

  ImageHeader header;

private:
  template <typename Info>
  static JpegDecoder &of(Info *info) {
    return *static_cast<JpegDecoder *>(info->client_data);
  }

  std::string_view unread() const {
    return {reinterpret_cast<const char *>(info.src->next_input_byte), info.src->bytes_in_buffer};
  }

  void countBlocks(const DecodeOptions &options) const {
    if (options.jpegBlocks)
      *options.jpegBlocks += workspace.scan.blocksRead();
  }

  void chooseColorSpace(int channels) {
    if (info.out_color_space == JCS_UNKNOWN)
      throw ImageError("a JPEG with " + std::to_string(info.num_components) +
                       " components is not supported");
    if (info.out_color_space != JCS_CMYK && channels >= 3)
      info.out_color_space = channels == 3 ? JCS_RGB : JCS_EXT_RGBA;
  }

  /// Whether the scans that were read gave every bit of every coefficient.
  bool hasAllScans() const {
    for (int c = 0; c < info.num_components; ++c) {
      auto isCoarse = [](int missingBits) { return missingBits != 0; };
      if (!info.comp_info[c].quant_table ||
          (info.progressive_mode && std::ranges::any_of(info.coef_bits[c], isCoarse)))
        return false;
    }
    return true;
  }

  /// Narrows the output to about the window, and returns its first column.
  int64_t cropColumns(const ImageWindow &window) {
    // Upsampling takes the edge of a crop for the edge of the image, so keep that two chroma
    // samples away.
    int64_t margin = info.max_h_samp_factor > 1 ? 2 * info.max_h_samp_factor : 0;
    JDIMENSION first = std::max<int64_t>(window.x - margin, 0);
    JDIMENSION width = std::min(window.x + window.width + margin, header.stored.width) - first;
    jpeg_crop_scanline(&info, &first, &width);
    // libjpeg-turbo 2 forgets here that at a reduced scale the chroma may have larger blocks.
    int64_t unit = int64_t{info.max_h_samp_factor} * DCTSIZE / info.scale_denom;
    for (jpeg_component_info &component : std::span(info.comp_info, info.num_components))
      component.downsampled_width =
          (int64_t{width} * component.h_samp_factor * blockSide(component) + unit - 1) / unit;
    return first;
  }

  /// libjpeg has checked the tables by now, and supplied the standard ones where there are none.
  ScanLayout describeScan() {
    ScanLayout layout{.blockCount = info.blocks_in_MCU,
                      .mcuCount = int64_t{info.MCUs_per_row} * info.MCU_rows_in_scan,
                      .restartInterval = info.restart_interval};
    for (int i = 0; i < layout.blockCount; ++i) {
      int component = info.MCU_membership[i];
      int dc = info.cur_comp_info[component]->dc_tbl_no;
      int ac = info.cur_comp_info[component]->ac_tbl_no;
      workspace.dcTables[dc].build(definitionOf(*info.dc_huff_tbl_ptrs[dc]));
      workspace.acTables[ac].build(definitionOf(*info.ac_huff_tbl_ptrs[ac]));
      layout.blocks[i] = {&workspace.dcTables[dc], &workspace.acTables[ac], component,
                          /*needsAc=*/blockSide(*info.cur_comp_info[component]) > 1};
    }
    return layout;
  }

  void openScan(int64_t firstColumn, bool isIndexed) {
    if (isIndexed)
      workspace.scan.openIndexed(unread(), describeScan());
    else
      workspace.scan.open(unread(), describeScan());

    int64_t mcuWidth =
        DCTSIZE / info.scale_denom * (info.num_components == 1 ? 1 : info.max_h_samp_factor);
    firstMcuColumn = firstColumn / mcuWidth;
    lastMcuColumn = (firstColumn + info.output_width - 1) / mcuWidth;
  }

  /// Fill bytes before a stuffed 0xFF make the library's fast decoder give up on an MCU, and its
  /// careful one then leaves the wrong coefficients of that attempt in place.
  void dropFillBytes() {
    if (unread().find(std::string_view("\xFF\xFF\0", 3)) == std::string_view::npos)
      return;
    std::ranges::unique_copy(unread(), std::back_inserter(withoutFill),
                             [](char a, char b) { return a == '\xFF' && b == '\xFF'; });
    info.src->next_input_byte = reinterpret_cast<const uint8_t *>(withoutFill.data());
    info.src->bytes_in_buffer = withoutFill.size();
  }

  void readRows(const WindowWriter &writer, int64_t skippedColumns) {
    const ImageWindow &window = writer.storedWindow();
    int channels = info.output_components;
    // libjpeg-turbo writes aligned rows past the cache, and these are about to be read.
    int64_t stride = (int64_t{info.output_width} * channels + 63) / 64 * 64;
    uint8_t *buffer = workspace.rows.reserve<uint8_t>(kRowsPerRead * stride + 8) + 8;
    JSAMPROW rows[kRowsPerRead];
    for (int i = 0; i < kRowsPerRead; ++i)
      rows[i] = buffer + i * stride;

    bool isCmyk = info.out_color_space == JCS_CMYK;
    for (int64_t y = window.y, end = y + window.height; y < end;) {
      size_t count = jpeg_read_scanlines(&info, rows, std::min<int64_t>(kRowsPerRead, end - y));
      for (uint8_t *row : std::span(rows, count)) {
        uint8_t *samples = row + skippedColumns * channels;
        if (isCmyk)
          convertCmykToRgb(samples, window.width);
        writer.writeRow(y++, samples, isCmyk ? 3 : channels);
      }
    }
  }

  /// Is called for each MCU in turn, without blocks in the rows that are skipped.
  static boolean onMcu(j_decompress_ptr info, JBLOCKROW *blocks) {
    JpegDecoder &self = of(info);
    if (blocks && self.mcuColumn >= self.firstMcuColumn && self.mcuColumn <= self.lastMcuColumn)
      self.workspace.scan.decode(self.mcuRowStart + self.mcuColumn, blocks[0]);
    if (++self.mcuColumn == info->MCUs_per_row) {
      self.mcuRowStart += self.mcuColumn;
      self.mcuColumn = 0;
    }
    return TRUE;
  }

  /// Notes the first EXIF segment, without the copy that jpeg_save_markers makes.
  static boolean onApp1(j_decompress_ptr info) {
    JpegDecoder &self = of(info);
    std::string_view rest = self.unread();
    const uint8_t *bytes = info->src->next_input_byte;
    size_t length = rest.size() < 2 ? 2 : std::max(bytes[0] << 8 | bytes[1], 2);
    if (self.ranOut || length > rest.size())
      throw ImageError(kJpegCutShort);
    std::string_view payload = rest.substr(2, length - 2);
    if (self.exif.empty() && payload.starts_with(kExifPrefix))
      self.exif = payload;
    info->src->skip_input_data(info, static_cast<long>(length));
    return TRUE;
  }

  static void onProgress(j_common_ptr info) {
    if (of(info).info.input_scan_number > kMaxScans)
      throw ImageError("the JPEG has more than " + std::to_string(kMaxScans) + " scans");
  }

  [[noreturn]] static void onError(j_common_ptr info) {
    if (info->err->msg_code == JERR_OUT_OF_MEMORY)
      throw std::bad_alloc();
    if (of(info).ranOut)
      throw ImageError(kJpegCutShort);
    char message[JMSG_LENGTH_MAX];
    info->err->format_message(info, message);
    throw ImageError(std::string("the JPEG is corrupt or of an unsupported kind: ") + message);
  }

  /// A warning is an error if libjpeg would go on by making up pixels.
  static void onMessage(j_common_ptr info, int level) {
    switch (info->err->msg_code) {
    case JWRN_JPEG_EOF:
      of(info).ranOut = true;
      break;
    case JWRN_ARITH_BAD_CODE:
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_MUST_RESYNC:
      onError(info);
    default:
      break;
    }
  }

  jpeg_error_mgr errors{};
  Decompressor info;
  Workspace &workspace = threadWorkspace();
  std::string_view exif;
  std::string withoutFill;
  bool ranOut = false; ///< libjpeg reached the end of the file, and made up an end marker.

  int64_t firstMcuColumn = 0;
  int64_t lastMcuColumn = 0;
  int64_t mcuRowStart = 0;
  int64_t mcuColumn = 0;
};

} // namespace

ImageHeader readJpegHeader(std::string_view data) { return JpegDecoder(data).header; }

void decodeJpeg(std::string_view data, const DecodeOptions &options, const ImageWindow &window,
                void *pixels) {
  JpegDecoder decoder(data);
  WindowWriter writer(decoder.header, options, window, pixels);
  if (!writer.isEmpty())
    decoder.decode(writer, options);
}

void decodeReducedJpeg(std::string_view data, const DecodeOptions &options, int reduction,
                       const ImageWindow &window, void *pixels) {
  JpegDecoder decoder(data);
  checkedSize(decoder.header, options);
  decoder.reduce(reduction);
  WindowWriter writer(decoder.header, options, window, pixels);
  if (!writer.isEmpty())
    decoder.decode(writer, options);
}

bool canIndexJpeg(std::string_view data) {
  return isJpeg(data) && data.size() <= JpegScan::kMostIndexedBytes && willHookMcuDecoder() &&
         JpegDecoder(data).hasOneHuffmanScan();
}

void indexJpeg(std::string_view data, const DecodeOptions &options,
               const std::function<char *(int64_t)> &allocate) {
  JpegDecoder decoder(data);
  checkedSize(decoder.header, options);
  decoder.index(data, options, allocate);
}

} // namespace pipec::runtime
