package sdks

import (
	"context"
	"errors"
	"net/http"

	"charm.land/fantasy"
	fantasyanthropic "charm.land/fantasy/providers/anthropic"
	"charm.land/fantasy/providers/openaicompat"
	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"

	"promptpress"
)

const (
	claude     = "claude-x"
	toolResult = "{\n  \"sky\": \"clear\"\n}"
)

var toolProperties = map[string]any{"city": map[string]any{"type": "string", "$comment": "not for the model"}}

// A client is one SDK, set up as docs/go.md shows.
type client interface {
	// ask runs the tool until the model answers.
	ask(ctx context.Context, question string) (string, error)
	stream(ctx context.Context, question string, onText func(string)) error
	// status is 0 unless the error is of the SDK's own type.
	status(error) int
}

var clients = map[string]func(url string, transport *promptpress.Transport) client{
	"anthropic": func(url string, transport *promptpress.Transport) client {
		return anthropicClient{anthropic.NewClient(anthropicoption.WithMiddleware(transport.Middleware),
			anthropicoption.WithBaseURL(url), anthropicoption.WithAPIKey("key"))}
	},
	"bedrock": func(url string, transport *promptpress.Transport) client {
		credentials := func(context.Context) (aws.Credentials, error) { return awsKey, nil }
		config := aws.Config{Region: "us-east-1", Credentials: aws.CredentialsProviderFunc(credentials)}
		return anthropicClient{anthropic.NewClient(anthropicoption.WithMiddleware(transport.Middleware),
			bedrock.WithConfig(config), anthropicoption.WithBaseURL(url))}
	},
	"openai": func(url string, transport *promptpress.Transport) client {
		return openAIClient{openai.NewClient(openaioption.WithMiddleware(transport.Middleware),
			openaioption.WithBaseURL(url+"/v1"), openaioption.WithAPIKey("key"))}
	},
	"fantasy-anthropic": func(url string, transport *promptpress.Transport) client {
		return newFantasyClient(fantasyanthropic.New(fantasyanthropic.WithHTTPClient(&http.Client{Transport: transport}),
			fantasyanthropic.WithBaseURL(url), fantasyanthropic.WithAPIKey("key")))
	},
	"fantasy-openai": func(url string, transport *promptpress.Transport) client {
		return newFantasyClient(openaicompat.New(openaicompat.WithHTTPClient(&http.Client{Transport: transport}),
			openaicompat.WithBaseURL(url+"/v1"), openaicompat.WithAPIKey("key")))
	},
}

type anthropicClient struct{ anthropic.Client }

func (anthropicClient) request(question string) anthropic.MessageNewParams {
	tool := anthropic.ToolParam{Name: "weather", InputSchema: anthropic.ToolInputSchemaParam{Properties: toolProperties}}
	return anthropic.MessageNewParams{
		Model: claude, MaxTokens: 9, Tools: []anthropic.ToolUnionParam{{OfTool: &tool}},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(question))},
	}
}

func (c anthropicClient) ask(ctx context.Context, question string) (string, error) {
	for request := c.request(question); ; {
		reply, err := c.Messages.New(ctx, request)
		if err != nil {
			return "", err
		}
		if reply.StopReason != anthropic.StopReasonToolUse {
			return reply.Content[0].Text, nil
		}
		result := anthropic.NewToolResultBlock(reply.Content[0].ID, toolResult, false)
		request.Messages = append(request.Messages, reply.ToParam(), anthropic.NewUserMessage(result))
	}
}

func (c anthropicClient) stream(ctx context.Context, question string, onText func(string)) error {
	events := c.Messages.NewStreaming(ctx, c.request(question))
	defer events.Close()
	for events.Next() {
		onText(events.Current().Delta.Text)
	}
	return events.Err()
}

func (anthropicClient) status(err error) int {
	if own, is := errors.AsType[*anthropic.Error](err); is {
		return own.StatusCode
	}
	return 0
}

type openAIClient struct{ openai.Client }

func (openAIClient) request(question string) openai.ChatCompletionNewParams {
	tool := openai.FunctionDefinitionParam{Name: "weather", Parameters: map[string]any{"type": "object", "properties": toolProperties}}
	return openai.ChatCompletionNewParams{
		Model: "gpt-x", Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(tool)},
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(question)},
	}
}

func (c openAIClient) ask(ctx context.Context, question string) (string, error) {
	for request := c.request(question); ; {
		reply, err := c.Chat.Completions.New(ctx, request)
		if err != nil {
			return "", err
		}
		message := reply.Choices[0].Message
		if len(message.ToolCalls) == 0 {
			return message.Content, nil
		}
		request.Messages = append(request.Messages, message.ToParam(), openai.ToolMessage(toolResult, message.ToolCalls[0].ID))
	}
}

func (c openAIClient) stream(ctx context.Context, question string, onText func(string)) error {
	events := c.Chat.Completions.NewStreaming(ctx, c.request(question))
	defer events.Close()
	for events.Next() {
		for _, choice := range events.Current().Choices {
			onText(choice.Delta.Content)
		}
	}
	return events.Err()
}

func (openAIClient) status(err error) int {
	if own, is := errors.AsType[*openai.Error](err); is {
		return own.StatusCode
	}
	return 0
}

type fantasyClient struct{ fantasy.Agent }

// weatherTool has the same schema as the other clients' tool.
type weatherTool struct{ fantasy.AgentTool }

func (tool weatherTool) Info() fantasy.ToolInfo {
	info := tool.AgentTool.Info()
	info.Parameters = toolProperties
	return info
}

func newFantasyClient(provider fantasy.Provider, err error) client {
	model := must(must(provider, err).LanguageModel(context.Background(), claude))
	run := func(context.Context, struct{}, fantasy.ToolCall) (fantasy.ToolResponse, error) {
		return fantasy.NewTextResponse(toolResult), nil
	}
	tool := weatherTool{fantasy.NewAgentTool("weather", "", run)}
	return fantasyClient{fantasy.NewAgent(model, fantasy.WithTools(tool), fantasy.WithMaxOutputTokens(9))}
}

func (c fantasyClient) ask(ctx context.Context, question string) (string, error) {
	result, err := c.Generate(ctx, fantasy.AgentCall{Prompt: question})
	if err != nil {
		return "", err
	}
	return result.Response.Content.Text(), nil
}

func (c fantasyClient) stream(ctx context.Context, question string, onText func(string)) error {
	onDelta := func(_, text string) error { onText(text); return nil }
	_, err := c.Stream(ctx, fantasy.AgentStreamCall{Prompt: question, OnTextDelta: onDelta})
	return err
}

func (fantasyClient) status(err error) int {
	if own, is := errors.AsType[*fantasy.ProviderError](err); is {
		return own.StatusCode
	}
	return 0
}
