// Any bytes must be safe to scan, and any text must give the plain result.
#include <cstdlib>

#include "scanner_oracle.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  bnglove::scan_text({reinterpret_cast<const char*>(bytes), size});
  bnglove::words_of({reinterpret_cast<const char*>(bytes), size});

  std::string text;  // of pairs of bytes as code points, mostly small ones
  for (std::size_t n = 0; n + 1 < size; n += 2) {
    const unsigned code = (bytes[n] < 128 ? bytes[n] << 8 : 0) | bytes[n + 1];
    if (code >= 0x800) text += {char(0xE0 | code >> 12), char(0x80 | (code >> 6 & 0x3F))};
    if (code >= 0x80 && code < 0x800) text += char(0xC0 | code >> 6);
    text += code < 0x80 ? char(code) : char(0x80 | (code & 0x3F));
  }
  if (!bnglove::scans_as_plainly(text)) std::abort();
  return 0;
}
