package webfetch

import (
	"net/url"
	"testing"
)

func TestFromHTML(t *testing.T) {
	base, _ := url.Parse("https://example.org/a/b")
	for page, want := range map[string]string{
		"<title>T</title><h2> A <b>b</b>old\n word</h2><p>x &lt; y":                "T\n\n## A bold word\n\nx < y",
		"<ul><li>one<ul><li>two</ul><li></li></ul>after":                           "- one\n  - two\nafter",
		"<pre>a\n  <a href=x>b</a></pre>use <code>f()</code>.":                     "```\na\n  b\n```\n\nuse `f()`.",
		`<a href="../c?d#e">c</a> <a href="javascript:x()">js</a><a href=/></a>`:   "c <https://example.org/c?d#e> js",
		"<table><tr><th>k<th>v<tr><td>1<td>2</table>":                              "| k | v\n| 1 | 2",
		"<svg><svg/><svg></svg>no</svg><style>p{}</style><script>'</p>'</script>a": "a",
		`<svg/><img alt="a cat" src=x><br>b`:                                       "[image: a cat]\nb",
	} {
		if got := FromHTML(page, base); got != want {
			t.Errorf("%s:\ngot  %q\nwant %q", page, got, want)
		}
	}
}

func FuzzPage(f *testing.F) {
	f.Add([]byte("<meta charset=utf-16><ul><li><pre></ul></pre></pre><a href=%>\xff"), "text/html")
	f.Add([]byte("\xfe\xff\x00a"), "text/plain; charset=nonsense")
	f.Fuzz(func(t *testing.T, body []byte, contentType string) {
		message, _ := asText(body, contentType, &url.URL{Scheme: "https", Host: "example.org"})
		if len(message) > 20*len(body)+20 {
			t.Fatalf("%d bytes became %d", len(body), len(message))
		}
	})
}
