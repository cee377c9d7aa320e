package core

// The numbers of the C API. A test compares them with the header.
const (
	Bypass = 1
	DryRun = 2

	Watched         = 1
	Judged          = 2
	Stream          = 4
	ChangesResponse = 8
	Grows           = 16
	ChangesNothing  = 32

	EndComplete  = 0
	EndBroken    = 1
	EndAbandoned = 2

	StepPass    = 0
	StepSend    = 1
	StepAsk     = 2
	StepWait    = 3
	StepDeliver = 4
	StepRefuse  = 5
	StepRespond = 6

	HoldNothing   = 0
	HoldFirstLine = 1
	HoldWhole     = 2

	OK       = 0
	Refused  = 6
	Internal = 7
)
