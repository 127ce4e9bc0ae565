package zon

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "chock/internal/testutil/rapidseed"
)

type colour string

func (colour) Names() []string { return []string{"red", "green"} }

type sample struct {
	Text   string   `zon:"text"`
	Whole  int      `zon:"whole"`
	Real   float64  `zon:"real"`
	Flag   bool     `zon:"flag"`
	Colour colour   `zon:"colour"`
	List   []string `zon:"list"`
	Inner  *inner   `zon:"inner"`
}

type inner struct {
	Name string `zon:"name,required"`
}

var valid = map[string]sample{
	".{}": {},
	"\ufeff// c\r\n.{ // c\r\n.flag = true,\r\n} // c": {Flag: true},
	`.{ .text = "a\n\t\r\\\"\'\x41\u{1F600}" }`:        {Text: "a\n\t\r\\\"'A😀"},
	".{ .text =\r\n \\\\one \"\\n\r\n \\\\two\r\n, }":  {Text: "one \"\\n\ntwo"},
	`.{ .@"text" = "x", .colour = .@"green" }`:         {Text: "x", Colour: "green"},
	`.{ .whole = 1_000, .real = 5 }`:                   {Whole: 1000, Real: 5},
	`.{ .whole = -0x1F, .real = 1.5e-1 }`:              {Whole: -31, Real: 0.15},
	`.{ .whole = 0o17, .real = 0x1.8p1 }`:              {Whole: 15, Real: 3},
	`.{ .whole = 0b101 }`:                              {Whole: 5},
	`.{ .whole = 'a' }`:                                {Whole: 97},
	`.{ .list = .{ "a", "b", }, .inner = null }`:       {List: []string{"a", "b"}},
	`.{ .inner = .{ .name = "n" } }`:                   {Inner: &inner{"n"}},
}

func TestTheWholeNotation(t *testing.T) {
	for source, want := range valid {
		var got sample
		if err := Unmarshal("f.zon", []byte(source), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", source, got, err)
		}
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for source, want := range map[string][]string{
		"":                                     {"f.zon:1:1"},
		".{\n  .txet = \"\" }":                 {"f.zon:2:", "text"},
		".{ .flag = true,\r\n.flag = false }":  {"f.zon:2:", "flag"},
		`.{ .colour = .gren }`:                 {"f.zon:1:14", "green"},
		`.{ .whole = "sk-secret" }`:            {"f.zon:1:13"},
		`.{ .whole = 1.5 }`:                    {"f.zon:1:13"},
		`.{ .whole = 99999999999999999999 }`:   {"f.zon:1:13"},
		`.{ .real = nan }`:                     {"f.zon:1:12"},
		`.{ .text = "sk-secret }`:              {"f.zon:1:"},
		`.{ .text = "\q" }`:                    {"f.zon:1:"},
		`.{ .text = "" .flag = true }`:         {"f.zon:1:15"},
		`.{ .inner = .{} }`:                    {"f.zon:1:13", "name"},
		`.{} .{}`:                              {"f.zon:1:5"},
		`{"text": "json"}`:                     {"f.zon:1:1"},
		strings.Repeat(".{", 100_000):          {"64"},
		".{}" + strings.Repeat(" ", MaxSize+1): {"1 MiB"},
	} {
		err := Unmarshal("f.zon", []byte(source), &sample{})
		for _, phrase := range want {
			if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "sk-secret") {
				t.Errorf("%.40q: got %v, want %q", source, err, phrase)
			}
		}
	}
}

func TestQuoteRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got sample
		want := rapid.String().Draw(t, "text")
		if err := Unmarshal("f.zon", []byte(".{ .text = "+Quote(want)+" }"), &got); err != nil || got.Text != want {
			t.Fatalf("got %q, %v", got.Text, err)
		}
	})
}

func FuzzUnmarshal(f *testing.F) {
	for source := range valid {
		f.Add([]byte(source))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		err := Unmarshal("f.zon", source, &sample{})
		if placed, ok := errors.AsType[*Error](err); err != nil && (!ok || placed.Line < 1 || placed.Column < 1) {
			t.Fatalf("the fault has no place: %v", err)
		}
	})
}
