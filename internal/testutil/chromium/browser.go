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

// As makes the window that of a phone or a desktop, in a "light" or "dark" theme.
func As(tab context.Context, phone bool, theme string) error {
	window := chromedp.EmulateViewport(1280, 800)
	if phone {
		window = chromedp.EmulateViewport(390, 780, chromedp.EmulateScale(2), chromedp.EmulateMobile,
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
