package config

import (
	"cmp"
	"errors"
	"fmt"

	"chock/internal/base/text"
)

// Cloud is a platform that resells a vendor's models, with its own addresses and its own way to sign in.
type Cloud string

// The clouds. Bedrock has two services: the first takes InvokeModel, and Mantle takes the Messages API as it is.
const (
	Bedrock       Cloud = "bedrock"
	BedrockMantle Cloud = "bedrock-mantle"
	Vertex        Cloud = "vertex"
	Azure         Cloud = "azure"
)

// Names implements zon.Enum.
func (Cloud) Names() []string {
	return []string{string(Bedrock), string(BedrockMantle), string(Vertex), string(Azure)}
}

// IsAWS reports whether requests may be signed with AWS credentials.
func (c Cloud) IsAWS() bool { return c == Bedrock || c == BedrockMantle }

// CloudRegion is the region that is configured or in the environment. At AWS it may be "", as a profile can name one.
func (p Provider) CloudRegion() string {
	if p.Cloud == Vertex {
		return cmp.Or(p.Region, variable("CLOUD_ML_REGION"), "global")
	}
	return cmp.Or(p.Region, variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"))
}

// CloudProject is the Google Cloud project that pays for Vertex.
func (p Provider) CloudProject() string {
	return cmp.Or(p.Project, variable("ANTHROPIC_VERTEX_PROJECT_ID"), variable("GOOGLE_CLOUD_PROJECT"),
		variable("GCLOUD_PROJECT"))
}

func (p Provider) checkCloud() error {
	switch {
	case p.Cloud == "" && p.Region+p.Project != "":
		return errors.New(".region and .project go with .cloud")
	case p.Cloud == "":
		return nil
	case p.Cloud == Azure && p.BaseURL == "" && p.Builtin && p.Kind == Anthropic:
		return errors.New("set ANTHROPIC_FOUNDRY_RESOURCE to the name of your Foundry resource")
	case p.Cloud == Azure && p.BaseURL == "" && p.Builtin:
		return errors.New("set AZURE_OPENAI_ENDPOINT to the address of your Azure OpenAI resource")
	case p.Cloud == Azure && p.BaseURL == "":
		return errors.New(`a provider at Azure needs a .base_url, such as "https://NAME.openai.azure.com/openai/v1"`)
	case p.Cloud == Azure:
		return nil
	case p.Kind != Anthropic && p.BaseURL == "":
		return fmt.Errorf("a provider of the kind %s at %s needs a .base_url", p.Kind, p.Cloud)
	case !text.Only(p.CloudRegion(), "-"): // it becomes a part of a host's name
		return fmt.Errorf("%q is not the name of a region", p.CloudRegion())
	case p.Cloud == Vertex && p.Kind == Anthropic && p.CloudProject() == "" && p.Builtin:
		return errors.New("set ANTHROPIC_VERTEX_PROJECT_ID to your Google Cloud project")
	}
	return nil
}

// cloudURL is the cloud's own address for Claude, or "".
func (p Provider) cloudURL() string {
	switch region := cmp.Or(p.CloudRegion(), DefaultAWSRegion); {
	case p.Cloud == Bedrock:
		return "https://bedrock-runtime." + region + ".amazonaws.com"
	case p.Cloud == BedrockMantle:
		return "https://bedrock-mantle." + region + ".api.aws/anthropic"
	case p.Cloud != Vertex:
		return ""
	case region == "global":
		return "https://aiplatform.googleapis.com"
	case region == "us" || region == "eu":
		return "https://aiplatform." + region + ".rep.googleapis.com"
	default:
		return "https://" + region + "-aiplatform.googleapis.com"
	}
}

// DefaultAWSRegion is used when neither the environment nor a profile names a region, as in Claude Code.
const DefaultAWSRegion = "us-east-1"
