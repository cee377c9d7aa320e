package wasm

// An export is one of the module's functions. Those of the C API are in include/promptpress.h, and the others in
// src/capi/wasm/exports.rs. A struct is passed by its address, and one that is returned is the first argument.
type export int

const (
	exportStart export = iota
	exportAllocate
	exportMayAskServer
	exportHeldBytes
	exportSaveServers
	exportRestoreServers
	exportVersion
	exportStatusMessage
	exportBufferFree
	exportRewriterNew
	exportDetectorNew
	exportWarning
	exportCompact
	exportMinifyTool
	exportExchangeNew
	exportExchangeFree
	exportState
	exportAdmits
	exportRequest
	exportSkip
	exportRefusal
	exportReport
	exportStep
	exportMethod
	exportRefusalHead
	exportHold
	exportAnswer
	exportRespond
	exportFeed
	exportEnd
	exportVerdict
)

var exportNames = [...]string{
	exportStart:          "promptpress_wasm_start",
	exportAllocate:       "promptpress_wasm_allocate",
	exportMayAskServer:   "promptpress_wasm_may_ask_server",
	exportHeldBytes:      "promptpress_wasm_held_bytes",
	exportSaveServers:    "promptpress_wasm_save_servers",
	exportRestoreServers: "promptpress_wasm_restore_servers",
	exportVersion:        "promptpress_version",
	exportStatusMessage:  "promptpress_status_message",
	exportBufferFree:     "promptpress_buffer_free",
	exportRewriterNew:    "promptpress_rewriter_new",
	exportDetectorNew:    "promptpress_detector_new",
	exportWarning:        "promptpress_rewriter_warning",
	exportCompact:        "promptpress_rewriter_compact_with_reason",
	exportMinifyTool:     "promptpress_rewriter_minify_tool",
	exportExchangeNew:    "promptpress_exchange_new",
	exportExchangeFree:   "promptpress_exchange_free",
	exportState:          "promptpress_exchange_state",
	exportAdmits:         "promptpress_exchange_admits",
	exportRequest:        "promptpress_exchange_request",
	exportSkip:           "promptpress_exchange_skip",
	exportRefusal:        "promptpress_exchange_refusal",
	exportReport:         "promptpress_exchange_report",
	exportStep:           "promptpress_exchange_step",
	exportMethod:         "promptpress_exchange_method",
	exportRefusalHead:    "promptpress_exchange_refusal_head",
	exportHold:           "promptpress_exchange_hold",
	exportAnswer:         "promptpress_exchange_answer",
	exportRespond:        "promptpress_exchange_respond",
	exportFeed:           "promptpress_exchange_feed",
	exportEnd:            "promptpress_exchange_end",
	exportVerdict:        "promptpress_exchange_verdict",
}
