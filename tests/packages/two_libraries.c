#include <promptpress.h>

bool second_library_catches_a_panic(void);

int main(void) {
    promptpress_buffer out;
    promptpress_compact((const uint8_t *)"[ 1 ]", 5, &out);
    return !(out.len == 3 && second_library_catches_a_panic());
}
