package native

/*
#cgo nocallback promptpress_buffer_free
#include <promptpress.h>
*/
import "C"

import (
	"errors"
	"unsafe"

	"promptpress/internal/core"
)

func data(text string) *C.uint8_t {
	if text == "" {
		return nil
	}
	return (*C.uint8_t)(unsafe.StringData(text))
}

func size(text string) C.size_t {
	return C.size_t(len(text))
}

func static(text C.promptpress_text) string {
	return unsafe.String((*byte)(text.data), int(text.len))
}

// take copies a buffer out and frees it. It returns nil if there is none.
func take(buffer C.promptpress_buffer) []byte {
	if buffer.data == nil {
		return nil
	}
	defer C.promptpress_buffer_free(buffer)
	return append([]byte{}, unsafe.Slice((*byte)(buffer.data), int(buffer.len))...)
}

func failure(status C.promptpress_status, detail []byte) error {
	switch {
	case status == core.OK:
		return nil
	case status == core.Internal:
		return core.ErrFault
	case detail != nil:
		return errors.New("promptpress: " + string(detail))
	}
	return errors.New("promptpress: " + static(C.promptpress_status_message(status)))
}
