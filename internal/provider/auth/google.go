package auth

import (
	"context"
	"net/http"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// googleToken uses Google's Application Default Credentials, which renew a token before it ends.
func googleToken(client *http.Client) fetcher {
	var source oauth2.TokenSource
	return func(_ context.Context, refused bool) (string, error) {
		if source == nil || refused {
			// The source keeps this context for every renewal, so it must outlive the request.
			lasting := context.WithValue(context.Background(), oauth2.HTTPClient,
				&http.Client{Transport: client.Transport, Timeout: patience})
			found, err := google.FindDefaultCredentials(lasting, "https://www.googleapis.com/auth/cloud-platform")
			if err != nil {
				return "", err
			}
			source = found.TokenSource
		}
		token, err := source.Token()
		if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	}
}
