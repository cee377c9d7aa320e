// Package native links the core with cgo.
package native

/*
#cgo noescape promptpress_rewriter_compact_with_reason
#cgo nocallback promptpress_rewriter_compact_with_reason
#include <promptpress.h>
*/
import "C"

import "promptpress/internal/core"

// Library implements [core.Library].
type Library struct{}

func (Library) Version() string {
	return static(C.promptpress_version())
}

func (Library) NewRewriter(settings string) (core.Rewriter, error) {
	var made rewriter
	var detail C.promptpress_buffer
	status := C.promptpress_rewriter_new(data(settings), size(settings), &made.pointer, &detail)
	return made, failure(status, take(detail))
}

func (Library) NewDetector(settings string) (core.Detector, error) {
	var made detector
	var detail C.promptpress_buffer
	status := C.promptpress_detector_new(data(settings), size(settings), &made.pointer, &detail)
	return made, failure(status, take(detail))
}

func (Library) Begin(r core.Rewriter, d core.Detector, head core.Head) core.Exchange {
	// A nil interface gives a nil pointer.
	ownRewriter, _ := r.(rewriter)
	ownDetector, _ := d.(detector)
	var pointer *C.promptpress_exchange
	status := C.promptpress_exchange_new(ownRewriter.pointer, ownDetector.pointer,
		data(head.Method), size(head.Method), data(head.URL), size(head.URL), data(head.Headers), size(head.Headers),
		data(head.Scope), size(head.Scope), data(head.Tag), size(head.Tag), C.uint32_t(head.Options), &pointer)
	return &exchange{pointer: pointer, hasFailed: status != core.OK}
}

type detector struct {
	pointer *C.promptpress_detector
}

func (d detector) Free() {
	C.promptpress_detector_free(d.pointer)
}

type rewriter struct {
	pointer *C.promptpress_rewriter
}

func (r rewriter) Free() {
	C.promptpress_rewriter_free(r.pointer)
}

func (r rewriter) Warning() (string, error) {
	var out C.promptpress_buffer
	status := C.promptpress_rewriter_warning(r.pointer, &out)
	return string(take(out)), failure(status, nil)
}

func (r rewriter) Compact(text, tool, arguments string) ([]byte, string, error) {
	var out C.promptpress_buffer
	var reason C.promptpress_text
	status := C.promptpress_rewriter_compact_with_reason(r.pointer, data(text), size(text), data(tool), size(tool),
		data(arguments), size(arguments), &out, &reason)
	return take(out), static(reason), failure(status, nil)
}

func (r rewriter) MinifyTool(name, description, schema string) ([]byte, []byte, error) {
	var newDescription, newSchema, detail C.promptpress_buffer
	status := C.promptpress_rewriter_minify_tool(r.pointer, data(name), size(name), data(description), size(description),
		data(schema), size(schema), &newDescription, &newSchema, &detail)
	return take(newDescription), take(newSchema), failure(status, take(detail))
}
