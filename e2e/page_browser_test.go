package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"chock/internal/testutil/chromium"
	"chock/internal/testutil/vterm"
)

var pictures = flag.String("pictures", "", "a folder for screenshots of the page, at each size and in each theme")

// tab is a page in Chromium.
type tab struct {
	w      *world
	ctx    context.Context
	window chromium.Window
}

// atEachSize runs a test on a small phone and on a desktop.
func atEachSize(t *testing.T, test func(*world, chromium.Window)) {
	t.Parallel()
	for _, window := range []chromium.Window{chromium.SmallPhone, chromium.Desktop} {
		t.Run(window.Name, func(t *testing.T) { test(newDaemonWorld(t), window) })
	}
}

func (w *world) browse(link string) *tab { return w.browseIn(chromium.Phone, link) }

func (w *world) browseIn(window chromium.Window, link string) *tab {
	w.need("chromium")
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	ctx, stop, err := chromium.Start(ctx)
	w.check(err)
	w.Cleanup(func() { stop(); cancel() })
	w.check(window.Show(ctx, "light"))
	b := &tab{w, ctx, window}
	return b.opens(link)
}

// opens loads a page afresh, in which the person agrees to whatever they are asked to confirm.
func (b *tab) opens(link string) *tab {
	b.w.Helper()
	b.do(chromedp.Navigate("about:blank")).do(chromedp.Navigate(link)).value("window.confirm = () => true")
	return b
}

func (b *tab) reloads() *tab {
	b.w.Helper()
	return b.opens(b.value("location.href"))
}

func (b *tab) do(action chromedp.Action[chromedp.Void]) *tab {
	b.w.Helper()
	b.w.check(chromedp.Do(b.ctx, action))
	return b
}

func (b *tab) value(expression string) string {
	b.w.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	b.w.check(err)
	return value
}

// textOf returns the text of all that a selector matches, with a | between.
func (b *tab) textOf(selector string) string {
	b.w.Helper()
	return b.value(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.value || e.textContent).join("|")`,
		selector))
}

// poll reads until it is content, or until its patience has run out.
func poll(read func() string, isContent func(string) bool) string {
	deadline := time.Now().Add(patience / 8)
	for ; ; time.Sleep(20 * time.Millisecond) {
		if got := read(); isContent(got) || time.Now().After(deadline) {
			return got
		}
	}
}

func (b *tab) shows(phrases ...string) *tab {
	b.w.Helper()
	b.w.has(poll(func() string { return b.value("document.body.innerText") }, vterm.Shows(phrases...)), phrases...)
	return b
}

// reads waits until textOf gives exactly what is wanted.
func (b *tab) reads(selector, want string) *tab {
	b.w.Helper()
	got := poll(func() string { return b.textOf(selector) }, func(got string) bool { return got == want })
	same(b.w, selector, got, want)
	return b
}

// finds waits until a selector matches something that is shown.
func (b *tab) finds(selector string) *tab {
	b.w.Helper()
	isShown := fmt.Sprintf(`document.querySelector(%q)?.checkVisibility()`, selector)
	if poll(func() string { return b.value(isShown) }, func(got string) bool { return got == "true" }) != "true" {
		b.w.Fatalf("%s is not shown in:\n%.3000s", selector, b.value("document.body.innerText"))
	}
	return b
}

func (b *tab) taps(selector string) *tab {
	b.w.Helper()
	selector += ":not(:disabled)"
	b.finds(selector).value(fmt.Sprintf(`document.querySelector(%q).scrollIntoView({block: "center"})`, selector))
	return b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) types(selector, words string) *tab {
	b.w.Helper()
	return b.finds(selector).do(chromedp.SendKeys(chromedp.CSS(selector), words))
}

func (b *tab) says(words string) *tab {
	b.w.Helper()
	return b.types("#message", words).taps("#submit").reads("#message", "")
}

// enters opens a session from the list, which on a phone is a step back.
func (b *tab) enters(id string) *tab {
	b.w.Helper()
	if b.value(`$("back").checkVisibility()`) == "true" {
		b.taps("#back")
	}
	return b.taps(fmt.Sprintf(`nav a[href="#%s"]`, id)).finds(fmt.Sprintf(`#message[data-draft$="%s"], #answer`, id))
}

// layoutFaults lists what is too wide, too faint by WCAG's contrast, or leaves the transcript too little of the screen.
const layoutFaults = `(() => {
	const light = (color) => color.match(/[\d.]+/g).slice(0, 3).map((v) => (v /= 255) <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4)
		.reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05);
	const behind = (e) => getComputedStyle(e).backgroundColor.endsWith(", 0)") ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
	const shown = [...document.body.querySelectorAll("*")].filter((e) => e.checkVisibility());
	const faint = shown.filter((e) => {
		const [a, b] = [light(getComputedStyle(e).color), light(behind(e))];
		return [...e.childNodes].some((n) => n.data?.trim()) && Math.max(a, b) / Math.min(a, b) < 4.5;
	});
	const wide = [document.body, $("scroll"), $("question"), ...document.querySelectorAll("main, header")].filter((e) => e.scrollWidth > e.clientWidth);
	const view = $("scroll").getBoundingClientRect();
	return [faint.map((e) => "faint: " + e.textContent), wide.map((e) => "too wide: " + e.tagName + e.id),
		$("scroll").checkVisibility() && view.height < innerHeight * .65 && "the transcript has only " + view.height,
		light(behind(document.body)) < .5 !== matchMedia("(prefers-color-scheme: dark)").matches && "the wrong theme",
	].flat().filter(Boolean).join();
})()`

// looksRight checks the layout in both themes: upright and on its side for a phone. With -pictures it saves each.
func (b *tab) looksRight(name string) *tab {
	b.w.Helper()
	windows := []chromium.Window{b.window}
	if b.window.Touch {
		windows = append(windows, chromium.Landscape)
	}
	for _, window := range windows {
		for _, theme := range []string{"dark", "light"} {
			b.w.check(window.Show(b.ctx, theme))
			file := fmt.Sprintf("%s-%s-%s.png", name, window.Name, theme)
			if *pictures != "" {
				picture := must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))
				b.w.check(os.WriteFile(filepath.Join(*pictures, file), picture, 0o644))
			}
			if faults := b.value(layoutFaults); faults != "" {
				b.w.Errorf("%s: %.500s", file, faults)
			}
		}
	}
	b.w.check(b.window.Show(b.ctx, "light"))
	return b
}
