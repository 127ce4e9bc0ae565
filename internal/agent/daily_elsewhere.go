package agent

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"chock/internal/sessionlog"
)

// A session on a host spends from the day's budget of the laptop that started it. Each machine has an account, so the
// host's begins from the laptop's, and the laptop's gains what the host's log says.

// Spent returns what is counted for today, in USD, with the requests that are under way.
func (d *DailyBudget) Spent() (float64, error) {
	account, err := d.read()
	return account.USD, err
}

// CountAtLeast raises today's account to what another machine has counted, in USD.
func (d *DailyBudget) CountAtLeast(ctx context.Context, usd float64) error {
	return d.update(ctx, func(account *dayAccount) error {
		account.USD = max(account.USD, usd)
		return nil
	})
}

// CountLines adds what today's requests cost, among some lines of a log that another machine wrote.
func (d *DailyBudget) CountLines(lines io.Reader) error {
	midnight := d.now().UTC().Truncate(24 * time.Hour)
	var usd float64
	for in := bufio.NewReader(lines); ; {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		e, _ := sessionlog.Decode(line) // checking the log reports a damaged line
		if usage, ok := e.Body.(sessionlog.ModelUsage); ok && e.TimeMS >= midnight.UnixMilli() {
			usd += max(usage.Charged(), 0)
		}
	}
	return d.update(context.Background(), func(account *dayAccount) error {
		account.USD += usd
		return nil
	})
}
