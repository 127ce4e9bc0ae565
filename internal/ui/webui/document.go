package webui

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed page.html worker.js script style
var assets embed.FS

// document is the whole page as one file, with the content security policy that lets only its own code run.
type document struct {
	markup, policy string
}

func newDocument() document {
	// Each script only declares things, so their order does not matter. Start is in script/main.js.
	code := "\"use strict\";\n" + joined("script/*.js") + "start();\n"
	styles := joined("style/base.css") + joined("style/parts/*.css") + joined("style/small.css")
	return document{
		markup: strings.NewReplacer("/*styles*/", styles, "/*script*/", code).Replace(joined("page.html")),
		// With trusted types, the browser itself refuses to read any string as markup. The one policy that the page
		// may make gives the address of its worker, and nothing else.
		policy: fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; connect-src 'self'; worker-src 'self'; "+
			"img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "+
			"require-trusted-types-for 'script'; trusted-types worker", hashSource(code), hashSource(styles)),
	}
}

func joined(pattern string) string {
	var b strings.Builder
	names, _ := fs.Glob(assets, pattern) // embedded files cannot fail
	for _, name := range names {
		data, _ := assets.ReadFile(name)
		b.Write(data)
	}
	return b.String()
}

func hashSource(s string) string {
	sum := sha256.Sum256([]byte(s))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func serveText(contentType, content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType+"; charset=utf-8")
		_, _ = io.WriteString(w, content) // a browser may hang up
	}
}
