package promptpress

import (
	"strings"
	"testing"
)

func TestSettingsHaveEveryKeyOfTheLibrary(t *testing.T) {
	equal(t, Settings{}.JSON(), "{}")
	all := Settings{
		Profile: Lean, ModelProfiles: map[string]Profile{"a*": Dense2, "b": Classic}, SchemaProfile: Safe, ResultProfile: Dense2,
		KeepShape: true, Rules: map[string]bool{"comments": false}, LeaveTools: []string{"a"}, CompactTools: []string{"b"},
		CompactUnknownCalls: true, Routes: map[string]string{"/ask": "cohere"}, DryRun: true, RefuseOversize: true,
		Server: OllamaServer, Window: 1, AskForUsage: true, PreventCut: true, GrowWindow: 2, WatchCache: true, MarkCache: true, FailOnCut: true, FoldMessages: FoldAuto,
		Limits: Limits{MinResultBytes: 1, MaxResultBytes: 2, MaxDescriptionChars: 3, MaxBodyBytes: 4, MaxAnchorBytes: 5},
	}
	must(all.NewTransport())
	for _, wrong := range []string{`{"x":1}`, `{"limits":{"x":1}}`} {
		_, err := NewRewriter(wrong)
		_, known, _ := strings.Cut(strings.ReplaceAll(err.Error(), "`", ""), "expected one of ")
		for _, key := range strings.Split(known, ", ") {
			if !strings.Contains(all.JSON(), `"`+key+`":`) {
				t.Errorf("no field for %q", key)
			}
		}
	}
	_, err := Settings{Profile: "tiny"}.NewDetector()
	equal(t, strings.Contains(err.Error(), "`tiny`"), true)
}

func TestAResultThatIsLeftAloneHasItsReason(t *testing.T) {
	rewriter := must(Settings{LeaveTools: []string{"sql_*"}}.NewRewriter())
	for tool, want := range map[string]Compaction{
		"get":       {Text: "[1]"},
		"read_file": {Text: "[ 1 ]", PassedOver: "file_call"},
		"sql_run":   {Text: "[ 1 ]", PassedOver: "excluded"},
	} {
		equal(t, must(rewriter.CompactWithReason("[ 1 ]", Call{Tool: tool})), want)
	}
}

func TestARemovedRuleGivesAWarning(t *testing.T) {
	warning := must(must(NewRewriter(`{"rules":{"long_rules":false}}`)).Warning())
	equal(t, strings.Contains(warning, "`long_rules`"), true)
	equal(t, must(must(NewRewriter(`{"profile":"dense"}`)).Warning()), "")
}

func TestLimitsMayNeed64Bits(t *testing.T) {
	const huge = 1 << 40
	limits := Limits{MaxResultBytes: huge, MaxDescriptionChars: huge, MaxBodyBytes: huge}
	rewriter := must(Settings{Profile: Lean, Limits: limits}.NewRewriter())
	body, _, err := rewriter.Rewrite(chat, []byte(noisy))
	equal(t, string(must(body, err)), clean)
	equal(t, must(rewriter.Compact("[ 1 ]", Call{})), "[1]")
}

func TestTheSwitchIsReadWhenARewriterIsMade(t *testing.T) {
	earlier := must(NewRewriter(""))
	t.Setenv("PROMPTPRESS_DISABLE", "1")
	r := start(t, `{"ask_for_usage":true}`, echo)
	equal(t, Compact("[ 1 ]"), "[ 1 ]")
	equal(t, must(earlier.Compact("[ 1 ]", Call{})), "[1]")

	t.Setenv("PROMPTPRESS_DISABLE", "false")
	equal(t, Compact("[ 1 ]"), "[1]")
	equal(t, text(r.post(t.Context(), strings.NewReader(noisy))), sized(noisy))
	equal(t, (<-r.reports).Skipped, "disabled")
}
