package wasm

import "testing"

func TestTheEntriesThatAreLeastUsedGo(t *testing.T) {
	var c cache
	put := func(key string, weight uint64) bool { return c.put([]byte(key), []byte(key), weight, 10) }
	expect := func(want string) {
		t.Helper()
		var got string
		for _, key := range "abcd" {
			value, _ := c.get([]byte{byte(key)})
			got += string(value)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if !put("a", 4) || !put("b", 4) || put("b", 6) {
		t.Error("a key was new twice, or never")
	}
	c.get([]byte("a"))
	put("c", 6)
	expect("ac")
	put("d", 11)
	expect("ac")
	put("d", 10)
	expect("d")
}
