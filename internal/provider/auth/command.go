package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"chock/internal/base/text"
	"chock/internal/config"
)

// patience bounds the getting of one token.
const patience = time.Minute

// commandToken runs argv in dir, outside every sandbox. The folder is not the project's, because tools such as
// gcloud and az read settings from where they run.
func commandToken(argv []string, dir string) fetcher {
	return func(ctx context.Context, _ bool) (string, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("it took over a minute"))
		defer cancel()
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Dir = dir
		cmd.WaitDelay = time.Second
		if _, err := os.Stat(dir); err != nil {
			cmd.Dir = "/"
		}
		var stdout, stderr bounded
		cmd.Stdout = &stdout
		cmd.Stderr = &stderr
		name := text.ShellWord(argv[0])
		if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			return "", fmt.Errorf("%s gave no token (%w): %s",
				name, cmp.Or(context.Cause(ctx), err), text.Truncate(string(stderr), 400))
		}
		if len(stdout) > config.MaxCredential {
			return "", fmt.Errorf("%s printed more than the limit of %s; it must print the token alone",
				name, text.Size(config.MaxCredential))
		}
		credential, err := config.NewCredential(stdout, "the output of "+name)
		return credential.Secret, err
	}
}

// bounded keeps one byte more than a credential may have, and discards the rest.
type bounded []byte

func (b *bounded) Write(p []byte) (int, error) {
	room := config.MaxCredential + 1 - len(*b)
	*b = append(*b, p[:min(len(p), room)]...)
	return len(p), nil
}

// azureToken asks the Azure CLI for a token of the person who is signed in to it.
func azureToken(p config.Provider, dir string) fetcher {
	resource := "https://cognitiveservices.azure.com"
	if p.Kind == config.Anthropic {
		resource = "https://ai.azure.com"
	}
	return commandToken([]string{
		"az", "account", "get-access-token", "--resource", resource, "--query", "accessToken", "--output", "tsv",
	}, dir)
}
