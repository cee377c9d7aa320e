#include <simdjson.h>

// Validates and minifies, the fastest way that simdjson offers: one parser for all calls, and padded input.
// Returns the output's length, or 0 if the input is not JSON.
extern "C" size_t parse_and_minify(const char *padded, size_t length, char *out) {
    static simdjson::dom::parser parser;
    size_t written = 0;
    if (parser.parse(padded, length, false).error() || simdjson::minify(padded, length, out, written)) return 0;
    return written;
}
