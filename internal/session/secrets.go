package session

import (
	"context"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/joincmd"
	"k8s-wizard/internal/redact"
)

// withoutSecret splits an answer into what may be kept and the token that may not.
// A join command is written anew from its parts, so that nothing rests on the mask finding its token.
func withoutSecret(key, answer string) (kept, secret string) {
	switch {
	case !ids.HoldsSecret(key) || answer == "":
		return answer, ""
	case key != ids.AnswerJoin:
		return redact.Mask, strings.TrimSpace(answer)
	}
	command, token, err := joincmd.Parse(answer)
	if err != nil {
		return redact.Mask, "" // its check says that it cannot be read
	}
	return command.String(), token
}

// masked also takes out the tokens that the operator gave, which may look like any word. s.mu is held.
func (s *Session) masked(text string) string {
	for _, secret := range s.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, redact.Mask)
		}
	}
	return redact.Secrets(redact.Plain(lineEnds.Replace(text)))
}

// WithSecrets lets the probes that run under the returned context use the operator's secrets.
func (s *Session) WithSecrets(ctx context.Context) context.Context {
	return facts.WithSecrets(ctx, s.secret)
}

func (s *Session) secret(handle string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.secrets[handle]
}
