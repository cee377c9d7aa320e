package promptpress

/*
#cgo noescape promptpress_compact
#cgo nocallback promptpress_compact
#cgo noescape promptpress_rewriter_compact_with_reason
#cgo nocallback promptpress_rewriter_compact_with_reason
#cgo noescape promptpress_exchange_feed
#cgo nocallback promptpress_exchange_feed
#cgo nocallback promptpress_exchange_state
#cgo nocallback promptpress_buffer_free
#include <promptpress.h>
*/
import "C"

import (
	"errors"
	"runtime"
	"sync"
	"unsafe"
)

// ErrClosed is returned when something is used after its Close.
var ErrClosed = errors.New("promptpress: used after Close")

// ErrRefused is returned for a body over the limit when the settings say refuse_oversize.
var ErrRefused = errors.New("promptpress: the request body is over max_body_bytes")

// Version returns the version of the library that is linked.
func Version() string {
	return static(C.promptpress_version())
}

func data(text string) *C.uint8_t {
	if text == "" {
		return nil
	}
	return (*C.uint8_t)(unsafe.StringData(text))
}

func size(text string) C.size_t {
	return C.size_t(len(text))
}

// view lends bytes to the library, which only reads them, and only during the call.
func view(bytes []byte) string {
	return unsafe.String(unsafe.SliceData(bytes), len(bytes))
}

func static(text C.promptpress_text) string {
	return unsafe.String((*byte)(text.data), int(text.len))
}

// take copies a buffer out and frees it. It returns unchanged if there is none.
func take[T string | []byte](buffer C.promptpress_buffer, unchanged T) T {
	if buffer.data == nil {
		return unchanged
	}
	defer C.promptpress_buffer_free(buffer)
	copied := append([]byte{}, unsafe.Slice((*byte)(buffer.data), int(buffer.len))...)
	if _, isString := any(unchanged).(string); isString {
		return T(view(copied))
	}
	return T(copied)
}

func failure(status C.promptpress_status, detail C.promptpress_buffer) error {
	switch status {
	case C.PROMPTPRESS_OK:
		return nil
	case C.PROMPTPRESS_REFUSED:
		return ErrRefused
	}
	return errors.New("promptpress: " + take(detail, static(C.promptpress_status_message(status))))
}

// handle owns a pointer of the library's. Close waits for the calls that use it.
type handle struct {
	lock    sync.RWMutex
	pointer unsafe.Pointer
	free    func(unsafe.Pointer)
	cleanup runtime.Cleanup
}

func own(pointer unsafe.Pointer, free func(unsafe.Pointer)) *handle {
	h := &handle{pointer: pointer, free: free}
	h.cleanup = runtime.AddCleanup(h, free, pointer)
	return h
}

// use keeps the pointer alive while call runs: the deferred unlock refers to the handle.
func (h *handle) use(call func(unsafe.Pointer) error) error {
	if h == nil {
		return ErrClosed
	}
	h.lock.RLock()
	defer h.lock.RUnlock()
	if h.pointer == nil {
		return ErrClosed
	}
	return call(h.pointer)
}

func (h *handle) close() error {
	if h == nil {
		return nil
	}
	h.lock.Lock()
	defer h.lock.Unlock()
	if h.pointer != nil {
		h.cleanup.Stop()
		h.free(h.pointer)
		h.pointer = nil
	}
	return nil
}
