// Package promptpress minifies tool schemas, compacts tool results, and tells when a server such as Ollama
// cut the prompt in silence. It gives the same bytes as the Rust library, which it links.
//
// [Transport] does all of it for an [net/http.Client].
package promptpress

// #include <promptpress.h>
import "C"

import "unsafe"

// Compact compacts a tool result under the default settings. Text that is not UTF-8 comes back unchanged.
func Compact(text string) string {
	var out C.promptpress_buffer
	C.promptpress_compact(data(text), size(text), &out)
	return take(out, text)
}

// CompactBytes is [Compact] for bytes. It returns text itself if nothing changes.
func CompactBytes(text []byte) []byte {
	var out C.promptpress_buffer
	C.promptpress_compact(data(view(text)), size(view(text)), &out)
	return take(out, text)
}

// MinifySchema minifies a JSON Schema under the default settings, and writes it as compact JSON.
func MinifySchema(schema []byte) ([]byte, error) {
	rewriter, err := NewRewriter("")
	if err != nil {
		return nil, err
	}
	defer rewriter.Close()
	return rewriter.MinifySchema(schema)
}

// Call is what is known of the call that gave a result. With it, file text is told better.
type Call struct {
	Tool      string
	Arguments string // JSON or free text
}

// Tool is a tool's definition.
type Tool struct {
	Name        string
	Description string
	Schema      []byte
}

// A Rewriter rewrites by one set of settings. It is safe for concurrent use.
type Rewriter struct {
	handle *handle
}

// NewRewriter takes settings as JSON, such as {"profile":"classic"}, or "" for the defaults.
// [Settings.NewRewriter] takes them typed.
func NewRewriter(settings string) (*Rewriter, error) {
	var pointer *C.promptpress_rewriter
	var detail C.promptpress_buffer
	status := C.promptpress_rewriter_new(data(settings), size(settings), &pointer, &detail)
	if err := failure(status, detail); err != nil {
		return nil, err
	}
	return &Rewriter{own(unsafe.Pointer(pointer), func(p unsafe.Pointer) { C.promptpress_rewriter_free((*C.promptpress_rewriter)(p)) })}, nil
}

// Close releases the rewriter before the garbage collector would. It can be called twice.
func (r *Rewriter) Close() error {
	return r.handle.close()
}

// Warning is what to tell the user if the settings name rules that are gone, and otherwise empty.
func (r *Rewriter) Warning() (string, error) {
	var out C.promptpress_buffer
	err := r.handle.use(func(rewriter unsafe.Pointer) error {
		return failure(C.promptpress_rewriter_warning((*C.promptpress_rewriter)(rewriter), &out), C.promptpress_buffer{})
	})
	return take(out, ""), err
}

// Compact compacts a tool result. With an error, it returns the text unchanged.
func (r *Rewriter) Compact(text string, call Call) (string, error) {
	compaction, err := r.CompactWithReason(text, call)
	return compaction.Text, err
}

// A Compaction is a tool result after [Rewriter.CompactWithReason].
type Compaction struct {
	Text       string
	PassedOver string // why it was left alone, such as "file_call"; empty if the rules were applied
}

// CompactWithReason is [Rewriter.Compact], and also tells why a result was left alone.
func (r *Rewriter) CompactWithReason(text string, call Call) (Compaction, error) {
	var out C.promptpress_buffer
	var reason C.promptpress_text
	err := r.handle.use(func(rewriter unsafe.Pointer) error {
		status := C.promptpress_rewriter_compact_with_reason((*C.promptpress_rewriter)(rewriter), data(text), size(text),
			data(call.Tool), size(call.Tool), data(call.Arguments), size(call.Arguments), &out, &reason)
		return failure(status, C.promptpress_buffer{})
	})
	return Compaction{Text: take(out, text), PassedOver: static(reason)}, err
}

// MinifySchema minifies a schema that belongs to no tool. With an error, it returns the schema unchanged.
func (r *Rewriter) MinifySchema(schema []byte) ([]byte, error) {
	tool, err := r.MinifyTool(Tool{Schema: schema})
	return tool.Schema, err
}

// MinifyTool minifies a tool's description and schema. With an error, it returns the tool unchanged.
func (r *Rewriter) MinifyTool(tool Tool) (Tool, error) {
	var description, schema, detail C.promptpress_buffer
	err := r.handle.use(func(rewriter unsafe.Pointer) error {
		status := C.promptpress_rewriter_minify_tool((*C.promptpress_rewriter)(rewriter), data(tool.Name), size(tool.Name),
			data(tool.Description), size(tool.Description), data(view(tool.Schema)), size(view(tool.Schema)),
			&description, &schema, &detail)
		return failure(status, detail)
	})
	tool.Description, tool.Schema = take(description, tool.Description), take(schema, tool.Schema)
	return tool, err
}

// Rewrite rewrites the body of a POST to a URL or path. A body that can't be rewritten comes back as it is,
// with the reason in the report.
func (r *Rewriter) Rewrite(url string, body []byte) ([]byte, Report, error) {
	exchange, err := begin(r, nil, "POST", url, "", options{})
	if err != nil {
		return body, Report{}, err
	}
	defer exchange.close()
	body, err = exchange.request(body)
	report, _ := exchange.report()
	return body, report, err
}
