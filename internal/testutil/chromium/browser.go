// Package chromium drives the machine's Chromium, for tests and pictures.
package chromium

import (
	"context"
	"os/exec"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// Start runs a headless one with a profile of its own, until stop is called.
func Start(ctx context.Context) (tab context.Context, stop func(), _ error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil, err
	}
	// chromedp adds --no-sandbox for root alone.
	ctx, kill := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true))...)
	tab, closeTab := chromedp.NewContext(ctx)
	return tab, func() { closeTab(); kill() }, chromedp.Do(tab, chromedp.Navigate("about:blank"))
}

// Window is the size of a screen, in CSS pixels.
type Window struct {
	Name          string
	Width, Height int64
	Touch         bool
}

// The screens that pages are tried on.
var (
	Desktop    = Window{"desktop", 1280, 800, false}
	Phone      = Window{"phone", 390, 780, true}
	SmallPhone = Window{"small-phone", 375, 560, true}
	Landscape  = Window{"landscape", 667, 330, true}
)

// Show gives a tab the window, in a "light" or "dark" theme.
func (w Window) Show(tab context.Context, theme string) error {
	window := chromedp.EmulateViewport(w.Width, w.Height)
	if w.Touch {
		window = chromedp.EmulateViewport(w.Width, w.Height, chromedp.EmulateScale(2), chromedp.EmulateMobile,
			chromedp.EmulateTouch)
	}
	_, err := chromedp.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
	})
	if err != nil {
		return err
	}
	return chromedp.Do(tab, window)
}

// As makes the window that of a phone or a desktop.
func As(tab context.Context, phone bool, theme string) error {
	if phone {
		return Phone.Show(tab, theme)
	}
	return Desktop.Show(tab, theme)
}
