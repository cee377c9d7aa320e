package promptpress

import "encoding/json"

// A Profile is a named set of rules. Later releases may add more.
type Profile string

// The profiles.
const (
	Safe    Profile = "safe"    // the same JSON values and words; the default
	Lean    Profile = "lean"    // only what carries no fact goes
	Dense2  Profile = "dense-2" // every fact stays, in a notation; for models that pass the quiz
	Classic Profile = "classic" // what existing hosts do; lossy
)

// A Server is the kind of server behind a route that looks like anyone's.
type Server string

// The servers.
const (
	GenericServer Server = "generic"
	OllamaServer  Server = "ollama"
	LlamaServer   Server = "llama-server"
)

// A Fold says when to repair the system and developer messages that a chat template may drop, refuse or move.
type Fold string

// The default is FoldAuto with GrowWindow or PreventCut, and else FoldNever.
const (
	FoldAuto   Fold = "auto"   // where Ollama or llama-server shows that its template would
	FoldAlways Fold = "always" // for any server, without testing its template
	FoldNever  Fold = "never"
)

// Settings choose what is rewritten, and describe the server. The zero value has the defaults. In a pattern, *
// stands for any characters. Keep the settings for a whole conversation, or its prefix changes.
//
// Later releases may add fields, so name those that you set.
type Settings struct {
	_ struct{}

	Profile       Profile            `json:"profile,omitempty"`
	ModelProfiles map[string]Profile `json:"model_profiles,omitempty"` // by pattern; the longest that matches counts
	SchemaProfile Profile            `json:"schema_profile,omitempty"`
	ResultProfile Profile            `json:"result_profile,omitempty"`
	KeepShape     bool               `json:"keep_shape,omitempty"` // JSON stays JSON, with the same keys and types
	Rules         map[string]bool    `json:"rules,omitempty"`      // by name, whatever the profile says
	Limits        Limits             `json:"limits,omitzero"`

	LeaveTools          []string          `json:"leave_tools,omitempty"`   // patterns of tools that stay as they are
	CompactTools        []string          `json:"compact_tools,omitempty"` // compacted even if they seem to be file text
	CompactUnknownCalls bool              `json:"compact_unknown_calls,omitempty"`
	Routes              map[string]string `json:"routes,omitempty"` // patterns of paths, each with its format
	DryRun              bool              `json:"dry_run,omitempty"`
	RefuseOversize      bool              `json:"refuse_oversize,omitempty"`

	Server      Server `json:"server,omitempty"`
	Window      uint64 `json:"window,omitempty"` // the server's context window, in tokens
	AskForUsage bool   `json:"ask_for_usage,omitempty"`
	PreventCut  bool   `json:"prevent_cut,omitempty"`
	GrowWindow  uint64 `json:"grow_window,omitempty"` // the largest window that a request to Ollama may be given
	WatchCache  bool   `json:"watch_cache,omitempty"` // gives each verdict a Cache
	MarkCache   bool   `json:"mark_cache,omitempty"`  // adds the cache markers that Claude needs; it changes the bill
	FailOnCut   bool   `json:"fail_on_cut,omitempty"` // answers a proven cut with the API's own error

	FoldMessages Fold `json:"fold_messages,omitempty"`
}

// Limits replace the profile's own. Zero leaves one as it is.
type Limits struct {
	_ struct{}

	MinResultBytes      uint64 `json:"min_result_bytes,omitempty"` // 1 for none
	MaxResultBytes      uint64 `json:"max_result_bytes,omitempty"`
	MaxDescriptionChars uint64 `json:"max_description_chars,omitempty"`
	MaxBodyBytes        uint64 `json:"max_body_bytes,omitempty"`
	MaxAnchorBytes      uint64 `json:"max_anchor_bytes,omitempty"`
}

// JSON returns the settings as the command line and the other languages take them.
func (s Settings) JSON() string {
	// Strings, numbers and their maps always encode.
	text, _ := json.Marshal(s)
	return string(text)
}

// NewRewriter makes a rewriter. It fails for a name that the library does not know.
func (s Settings) NewRewriter() (*Rewriter, error) {
	return NewRewriter(s.JSON())
}

// NewDetector makes a detector.
func (s Settings) NewDetector() (*Detector, error) {
	return NewDetector(s.JSON())
}

// NewTransport makes a transport with a rewriter and a detector.
func (s Settings) NewTransport() (*Transport, error) {
	return NewTransport(s.JSON())
}
