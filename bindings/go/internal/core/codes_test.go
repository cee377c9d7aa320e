package core

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheCodesAreThoseOfTheHeader(t *testing.T) {
	pairs := func(file, pattern string) map[string]string {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		found := map[string]string{}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
			found[strings.ToUpper(strings.ReplaceAll(match[1], "_", ""))] = match[2]
		}
		return found
	}
	header := pairs("../../../../include/promptpress.h", `#define PROMPTPRESS_(\w+) (\d+)`)
	ours := pairs("codes.go", `(\w+) += (\d+)`)
	if len(ours) == 0 {
		t.Error("no code was found")
	}
	for name, number := range ours {
		if header[name] != number {
			t.Errorf("%s is %s, and %q in the header", name, number, header[name])
		}
	}
}
