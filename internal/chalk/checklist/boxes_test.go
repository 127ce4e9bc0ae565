package checklist

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const section = "# T\n\n## Checkpoints\n\n"

var (
	openBoxes = []string{
		"[ ]", "[]", "[  ]", "[\t]", "[\u00a0]", "[\u3000]", "[\u200b]", "[~]", "[-]", "[/]",
		"[?]", "[_]", "[*]", "[.]",
		"[...]", "[o]", "[0]", "[ x]", "[x ]", "[xx]", "[✓]", "[✔️]", "[х]", "[WIP]", "[todo]",
		"[in progress]", "[N/A]",
		"[done]", `\[ \]`, `\[ ]`, "［ ］", "【 】", "[&nbsp;]", "☐", "⬜", "( )", "**[ ]**", "\u200b[ ]",
	}
	bullets = []string{"- ", "* ", "+ ", "• ", "1. ", "2) ", "-", "1.", "– ", "◦ ", "a. ", "1.2. ", "> - ", "-      "}
)

func TestABoxThatIsNotTickedIsOpen(t *testing.T) {
	for _, box := range openBoxes {
		for _, bullet := range bullets {
			for _, before := range []string{"- [x] first\n", "- [x] first\n\n", "- [x] first\n  "} {
				source := section + before + bullet + box + " second\n- [x] third\n"
				want := []Checkpoint{{"first", true}, {"second", false}, {"third", true}}
				if got := parse(t, source).Checkpoints; !slices.Equal(got, want) {
					t.Errorf("%q gave %+v", source, got)
				}
			}
		}
	}
}

func TestABoxCountsOutsideAList(t *testing.T) {
	for _, source := range []string{
		"[ ] step", "[] step", "[~] step", "☐ step", "Then:\n[ ] step", "Then:\n    - [ ] step", "### [ ] step",
		"- [x] a\n[ ] step", "- [x] a\n[] step", "- [x] a\n  [ ] step",
		"- [x] a\n          - [ ] step", "- [ ]\n  step",
		"\t- [ ] step", "<details>\n- [ ] step\n</details>", "| a | b |\n|---|---|\n| [ ] | step |", "| step | [ ] |",
		"### Checkpoints\n- [x] a\n### More\n- [ ] step", "- [ ]step", "- []step",
	} {
		if got := parse(t, section+source).Open(); !slices.Equal(got, []string{"step"}) {
			t.Errorf("%q has %q open", source, got)
		}
	}
	for _, source := range []string{"- [ ]", "- [ ](optional) step", "- [ ][API] step", "- **[ ] step**"} {
		if got := parse(t, section+source).Open(); len(got) != 1 || got[0] == "" {
			t.Errorf("%q has %q open", source, got)
		}
	}
}

func TestLinksAndProseAreNoBoxes(t *testing.T) {
	for _, source := range []string{
		"- [text](url)", "- [x](url)", "- [1](url) says so", "- [todo](url)", "- [a][ref]", "- [1] says so\n\n[1]: url",
		"- [RFC 9110] says so", "- [API] a note", "- [^1] a note", "- [[page]]", "- ![](image.png)", "- `[ ]` is a box",
		"[1] A citation", "[x]: url", "[]int is the type", "- (a) first", "- a box is [ ]", "> [!NOTE]\n> Mind this.",
		"For example:\n\n    - [ ] code", "<pre>\n- [ ] code\n</pre>", "| input | output |\n|---|---|\n| [] | 0 |",
	} {
		if got := parse(t, section+source).Checkpoints; len(got) > 0 {
			t.Errorf("%q gave %+v", source, got)
		}
	}
}

// An agent can finish any checkpoint by writing [x] for its box, without seeming to have reworded it.
func TestTickingAnyBoxChangesNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var before, after string
		var steps []string
		for _, step := range []string{"one", "two `[ ]`", "[three](url)"} {
			bullet := rapid.SampledFrom(bullets).Draw(t, "bullet")
			gap := rapid.SampledFrom([]string{"\n", "\n\n", "\r\n"}).Draw(t, "gap")
			before += bullet + rapid.SampledFrom(openBoxes).Draw(t, "box") + " " + step + gap
			after += bullet + "[x] " + step + gap
			steps = append(steps, step)
		}
		old := parse(t, section+before)
		ticked := parse(t, section+after)
		if change := ticked.Since(old); !slices.Equal(change.Ticked, steps) || ticked.Hash() != old.Hash() {
			t.Fatalf("%q gave %+v", before, change)
		}
	})
}

// A ticket's state keeps this hash, so another value would have each spec checked and paid for again.
func TestTheHashOfAnOrdinarySpecIsStable(t *testing.T) {
	source := section + "- [x] The parser  returns\n  [] for an *empty* file\n  - see [the RFC](url)\n1. [ ] Second\n"
	const want = "12d20f1413a8337b9d178551cf570f4abfcbb9526ac6c3d496195616a64dd8e1"
	if got := parse(t, source).Hash(); got != want {
		t.Fatal(got)
	}
}

func FuzzAnOpenBoxIsNeverLost(f *testing.F) {
	f.Add('~', "step")
	f.Fuzz(func(t *testing.T, mark rune, step string) {
		line := "- [" + string(mark) + "] a" + step
		if strings.ContainsRune("xX[]［］【】\\\n\r", mark) || strings.ContainsAny(step, "\n\r") {
			return
		}
		spec, err := Parse([]byte(section + line))
		if err == nil && len(spec.Open()) != 1 {
			t.Fatalf("%q gave %+v", line, spec.Checkpoints)
		}
	})
}
