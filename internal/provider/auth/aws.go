package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"chock/internal/config"
)

// AWSRegion is the region that the provider, the environment or the AWS profile names, else the default.
func AWSRegion(ctx context.Context, p config.Provider) string {
	if region := p.CloudRegion(); region != "" {
		return region
	}
	profile, _ := awsconfig.LoadDefaultConfig(ctx) // signing reports a profile that cannot be read
	return cmp.Or(profile.Region, config.DefaultAWSRegion)
}

// sigV4 signs with AWS's chain of credentials: variables, profiles, single sign-on, roles and the machine's own.
type sigV4 struct {
	provider config.Provider

	mu    sync.Mutex
	chain aws.CredentialsProvider
	seen  []string
}

func (s *sigV4) Sign(req *http.Request, body []byte) error {
	region := cmp.Or(s.provider.CloudRegion(), config.DefaultAWSRegion)
	credentials, err := s.retrieve(req.Context(), region)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(body)
	return v4.NewSigner().SignHTTP(req.Context(), credentials, req, hex.EncodeToString(sum[:]),
		string(s.provider.Cloud), region, time.Now())
}

func (s *sigV4) retrieve(ctx context.Context, region string) (aws.Credentials, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chain == nil {
		loaded, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(region))
		if err != nil {
			return aws.Credentials{}, err
		}
		s.chain = loaded.Credentials
	}
	credentials, err := s.chain.Retrieve(ctx)
	for _, secret := range []string{credentials.SecretAccessKey, credentials.SessionToken} {
		if !slices.Contains(s.seen, secret) {
			s.seen = append(s.seen, secret)
		}
	}
	return credentials, err
}

// Expire has the files read again too, because tools that renew a session write its keys there.
func (s *sigV4) Expire(*http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chain = nil
	return true
}

func (s *sigV4) Secrets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}
