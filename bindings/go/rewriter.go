// Package promptpress minifies tool schemas, compacts tool results, and tells when a server such as Ollama
// cut the prompt in silence. It gives the same bytes as the Rust library, whose code it holds.
//
// [Transport] does all of it for an [net/http.Client], and [Transport.Middleware] for the providers' SDKs.
//
// On Linux and macOS with cgo, that code is linked. Otherwise, or with the build tag promptpress_wasm, it runs as
// WebAssembly.
package promptpress

import (
	"errors"

	"promptpress/internal/core"
)

// Compact compacts a tool result under the default settings. Text that is not UTF-8 comes back unchanged.
func Compact(text string) string {
	return textOr(compactByDefault(text), text)
}

// CompactBytes is [Compact] for bytes. It returns text itself if nothing changes.
func CompactBytes(text []byte) []byte {
	return bytesOr(compactByDefault(core.View(text)), text)
}

// compactByDefault returns nil if the text stays as it is, for whatever reason.
func compactByDefault(text string) []byte {
	rewriter, err := library.NewRewriter("")
	if err != nil {
		return nil
	}
	defer rewriter.Free()
	compacted, _, _ := rewriter.Compact(text, "", "")
	return compacted
}

func textOr(changed []byte, unchanged string) string {
	if changed == nil {
		return unchanged
	}
	return core.View(changed)
}

func bytesOr(changed, unchanged []byte) []byte {
	if changed == nil {
		return unchanged
	}
	return changed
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
	handle *handle[core.Rewriter]
}

// NewRewriter takes settings as JSON, such as {"profile":"classic"}, or "" for the defaults.
// [Settings.NewRewriter] takes them typed.
func NewRewriter(settings string) (*Rewriter, error) {
	rewriter, err := library.NewRewriter(settings)
	if err != nil {
		return nil, err
	}
	return &Rewriter{own(rewriter)}, nil
}

// Close releases the rewriter before the garbage collector would. It can be called twice.
func (r *Rewriter) Close() error {
	return r.handle.close()
}

// Warning is what to tell the user if the settings name rules that are gone, and otherwise empty.
func (r *Rewriter) Warning() (warning string, err error) {
	err = r.handle.use(func(rewriter core.Rewriter) (err error) {
		warning, err = rewriter.Warning()
		return err
	})
	return warning, err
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
	var compacted []byte
	var passedOver string
	err := r.handle.use(func(rewriter core.Rewriter) (err error) {
		compacted, passedOver, err = rewriter.Compact(text, call.Tool, call.Arguments)
		return err
	})
	if errors.Is(err, core.ErrFault) {
		return Compaction{Text: text, PassedOver: internalFault}, nil
	}
	return Compaction{Text: textOr(compacted, text), PassedOver: passedOver}, err
}

// MinifySchema minifies a schema that belongs to no tool. With an error, it returns the schema unchanged.
func (r *Rewriter) MinifySchema(schema []byte) ([]byte, error) {
	tool, err := r.MinifyTool(Tool{Schema: schema})
	return tool.Schema, err
}

// MinifyTool minifies a tool's description and schema. With an error, it returns the tool unchanged.
func (r *Rewriter) MinifyTool(tool Tool) (Tool, error) {
	var description, schema []byte
	err := r.handle.use(func(rewriter core.Rewriter) (err error) {
		description, schema, err = rewriter.MinifyTool(tool.Name, tool.Description, core.View(tool.Schema))
		return err
	})
	tool.Description, tool.Schema = textOr(description, tool.Description), bytesOr(schema, tool.Schema)
	return tool, err
}

// Rewrite rewrites the body of a POST to a URL or path. A body that can't be rewritten comes back as it is,
// with the reason in the report.
func (r *Rewriter) Rewrite(url string, body []byte) ([]byte, Report, error) {
	exchange, err := begin(r, nil, "POST", url, "", options{})
	if err != nil {
		return body, Report{}, err
	}
	defer exchange.Free()
	rewritten, refusal := exchange.Request(body)
	report, _ := exchange.report(len(body))
	switch {
	case exchange.HasFailed():
		return body, report, nil
	case refusal != nil:
		return body, report, ErrRefused
	}
	return bytesOr(rewritten, body), report, nil
}
