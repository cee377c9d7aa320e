package promptpress

// A Report says what was done to one request. Sizes are bytes of the body. It holds no prompt text.
type Report struct {
	Format      string         `json:"format"`
	Model       string         `json:"model"`
	Tag         string         `json:"tag"`
	DryRun      bool           `json:"dry_run"`
	Changed     bool           `json:"changed"`
	Skipped     string         `json:"skipped"` // why the whole request was passed over, if it was
	BytesBefore int            `json:"bytes_before"`
	BytesAfter  int            `json:"bytes_after"`
	Schemas     Tally          `json:"schemas"`
	Results     Tally          `json:"results"`
	PassedOver  map[string]int `json:"passed_over"` // items, by reason

	MarkersAdded int     `json:"markers_added"` // under the setting mark_cache
	Repaired     Repairs `json:"repaired"`      // under the setting fold_messages
	Resent       string  `json:"resent"`        // why this is the request's second body, if the server refused the first
}

// Repairs say what was done so that a local model reads each system and developer message.
type Repairs struct {
	Joined      int  `json:"joined"`       // messages at the start that became one system message
	Renamed     int  `json:"renamed"`      // later developer messages that became system messages
	Folded      int  `json:"folded"`       // messages that were moved into a user message or a tool result
	BillingLine bool `json:"billing_line"` // Claude Code's billing line was dropped
}

// A Tally holds the figures for one kind of item.
type Tally struct {
	Count       int `json:"count"`
	Changed     int `json:"changed"`
	BytesBefore int `json:"bytes_before"`
	BytesAfter  int `json:"bytes_after"`
}

// An Outcome is what became of a prompt. Later releases may add more.
type Outcome string

// The outcomes.
const (
	Cut       Outcome = "cut"       // proven
	Suspected Outcome = "suspected" // likely
	Overflow  Outcome = "overflow"  // the server refused the prompt as too long
	Clear     Outcome = "clear"
	Unknown   Outcome = "unknown"
)

// A Verdict is the judgement on one exchange. Sizes are tokens, and zero if they are not known.
type Verdict struct {
	Outcome   Outcome `json:"verdict"`
	Reason    string  `json:"reason"`    // the bound, the evidence, or why there is no telling
	Processed int64   `json:"processed"` // the prompt's size as the response states it
	Held      int64   `json:"held"`      // a lower bound of what the request held
	Expected  int64   `json:"expected"`  // the size as predicted, or as an overflow states it
	Window    int64   `json:"window"`
	Format    string  `json:"format"`
	Model     string  `json:"model"`
	Tag       string  `json:"tag"`
	Message   string  `json:"message"` // what happened, and what to change
	Omitted   string  `json:"omitted"` // the part that the template likely left out, for the reason "omitted"
	Notice    string  `json:"notice"`  // protection that is missing, and the cure; a detector tells each once
	Cache     *Cache  `json:"cache"`   // with the setting watch_cache
}

// A Cache says what became of a request in the provider's prompt cache. Sizes are tokens.
type Cache struct {
	Prefix    string `json:"prefix"`     // "new", "kept" or "changed"
	ChangedAt string `json:"changed_at"` // the first difference, such as "tools[1]"
	Cached    *int64 `json:"cached"`     // read from the cache, if the response says so
	Written   *int64 `json:"written"`
	Miss      string `json:"miss"` // why far fewer were read than could have been, if so
	Lost      int64  `json:"lost"`
	Message   string `json:"message"`
}

// A CutError is a proven cut, under [Transport.FailOnCut].
type CutError struct {
	Verdict Verdict
}

func (e *CutError) Error() string {
	return "promptpress: " + e.Verdict.Message
}
