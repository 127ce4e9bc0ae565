package webui

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"
)

func textOf(r row) (line string) {
	for _, s := range r.Spans {
		line += s.Text
	}
	return line
}

func TestEachRowIsTheLineThatItsNumberNames(t *testing.T) {
	lines := rapid.SliceOf(rapid.SampledFrom([]string{
		"", "if x {", `"open`, "/* a", "日本 // b", "-- a/other", "++ b/other", "@@ -1 +1 @@", "diff --git a/x b/x",
		`\ 1 MiB more of this file`, "a\rb", "\xff",
	}))
	rapid.Check(t, func(t *rapid.T) {
		before := append(lines.Draw(t, "before"), "old")
		after := append(lines.Draw(t, "after"), "new")
		one := udiff.Unified("a/f.go", "b/f.go", strings.Join(before, "\n")+"\n", strings.Join(after, "\n"))
		parsed := parsePatch(one + one)
		if len(parsed.Files) != 2 || len(parsed.Notes) > 0 {
			t.Fatalf("got %d files, and the notes %q", len(parsed.Files), parsed.Notes)
		}
		file := parsed.Files[1]
		colourRows(file.Path, file.rows)
		for _, r := range file.rows {
			if r.Old > 0 && textOf(r) != before[r.Old-1] || r.New > 0 && textOf(r) != after[r.New-1] {
				t.Fatalf("%+v is not that line", r)
			}
		}
		if file.Added-file.Removed != len(after)-len(before) {
			t.Fatalf("got +%d -%d", file.Added, file.Removed)
		}
	})
}

func TestGitsHeadersAreRead(t *testing.T) {
	parsed := parsePatch(`1: abc ! 1: def A rewrite

diff --git a/old name b/a b/c
similarity index 100%
rename from old name
rename to a b/c
diff --git "a/caf\303\251\n" "b/caf\303\251\n"
new file mode 100755
index 0000000..1111111
--- /dev/null
+++ "b/caf\303\251\n"
@@ -0,0 +1,900 @@
+x
\ 2 MiB more of this file are not shown
diff --git a/x b/y.png b/x b/y.png
deleted file mode 100644
Binary files a/x b/y.png and /dev/null differ
`)
	var got []string
	for _, f := range parsed.Files {
		got = append(got, fmt.Sprint(f.From, "|", f.Path, "|", f.Status, "|", f.Size, f.Cut))
	}
	want := []string{"old name|a b/c|renamed|0 false", "|café\n|added|4 true", "|x b/y.png|removed|1 false"}
	if !slices.Equal(got, want) || len(parsed.Notes) != 1 {
		t.Fatalf("got %q, and the notes %q", got, parsed.Notes)
	}
}

func FuzzPatch(f *testing.F) {
	for _, seed := range []string{"diff --git \n@@ -\n+", "--- \n@@ -1,-5 +9\n x", "--- a/b\n@@ -1 +1 @@\n-a\n+b\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, diff string) {
		for _, file := range parsePatch(diff).Files {
			colourRows("a.go", file.rows)
			for _, r := range file.rows {
				if textOf(r) != r.text {
					t.Fatalf("%q became %q", r.text, textOf(r))
				}
			}
		}
	})
}

// outline writes a tree as kind(children), and fails at a link that is not the web's or at too deep a node.
func outline(t *testing.T, nodes []node, depth int) (written string) {
	for _, n := range nodes {
		isWeb := strings.HasPrefix(strings.ToLower(n.Address), "http")
		if n.Kind == "link" && !isWeb || depth > 26 {
			t.Fatalf("at depth %d: %.200s", depth, fmt.Sprint(n))
		}
		inner := n.Text + outline(t, n.Children, depth+1)
		if n.Kind != "" {
			inner = n.Kind + "(" + inner + ")"
		}
		written += inner
	}
	return written
}

func TestMarkdownBecomesData(t *testing.T) {
	wide := strings.Repeat("|a", 2000) + "\n" + strings.Repeat("|-", 2000) + strings.Repeat("\nb", 2000)
	for reply, want := range map[string]string{
		"|a|\r\n|-|\r\n|`<b>` &amp;|":  "table(row(headcell(a))row(cell(code(<b>) &)))",
		"- [x] *a*\n\n> ~~b~~":         "bullets(item(☑ emphasis(a)))quote(paragraph(struck(b)))",
		"[a](javascript&#58;x) <i>":    "paragraph(a (javascript:x) <i>)",
		"[a](//b.example) [c](/api)":   "paragraph(a (//b.example) c (/api))",
		"[a](https://me@b.example)":    "paragraph(a (https://me@b.example))",
		"![a](https://b.example/c)":    "paragraph(link(image: a))",
		"see https://b.example/c, now": "paragraph(see link(https://b.example/c), now)",
		wide:                           "paragraph(" + wide + ")",
	} {
		if got := outline(t, parseMarkdown(reply), 0); got != want {
			t.Errorf("%.60q became %.200q", reply, got)
		}
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add(strings.Repeat("> - ", 300) + "[a](HTTP://b)")
	f.Add("[a]\n\n[a]: data:text/html,x\n<vbscript:x>")
	f.Fuzz(func(t *testing.T, reply string) { outline(t, parseMarkdown(reply), 0) })
}

func TestADevicesTokenHoldsOnlyWhileItIsPaired(t *testing.T) {
	keys := &tokens{devices: DevicesIn(t.TempDir()), link: "link"}
	admits := func(token string) bool {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header.Set("Authorization", "Bearer "+token)
		_, isValid := keys.holder(r)
		return isValid
	}
	for name, end := range map[string]func(id string) error{
		"unpaired": func(id string) error { return keys.devices.Unpair(strings.ToLower(id)) },
		"damaged":  func(id string) error { return os.WriteFile(keys.devices.path(id), []byte("{}"), 0o600) },
		"unused": func(id string) error {
			return os.Chtimes(keys.devices.path(id), time.Time{}, time.Now().Add(-pairedFor-time.Hour))
		},
	} {
		id, token, err := keys.devices.pair("phone", 1234)
		if err != nil || !admits(token) || admits(id+".") || admits(id) || admits("") || admits("../devices/"+token) {
			t.Fatalf("the wrong tokens are admitted: %v", err)
		}
		if err := end(id); err != nil || admits(token) {
			t.Errorf("a device that is %s is admitted: %v", name, err)
		}
	}
}

func TestTheCertificateIsKeptWhileItFits(t *testing.T) {
	file := filepath.Join(t.TempDir(), "certificate.pem")
	forName := func(name string) []byte {
		made, err := ownCertificate(file, []string{name}, []string{name, "localhost"})
		if err != nil || made.Leaf.VerifyHostname(name) != nil {
			t.Fatalf("there is none for %s: %v", name, err)
		}
		return made.Certificate[0]
	}
	first := forName("192.0.2.1")
	if !bytes.Equal(first, forName("192.0.2.1")) || bytes.Equal(first, forName("tunnel.example")) {
		t.Fatal("the certificate should change only for a new name")
	}
}
