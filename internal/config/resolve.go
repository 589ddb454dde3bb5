package config

import (
	"os"
	"regexp"

	promconfig "github.com/prometheus/common/config"
)

var variable = regexp.MustCompile(`\$\{\w+\}`)

// expander returns a function that replaces each ${NAME} with that environment variable.
func expander(at field) func(string) string {
	return func(text string) string {
		return variable.ReplaceAllStringFunc(text, func(ref string) string {
			name := ref[2 : len(ref)-1]
			value := os.Getenv(name)
			at.require(value != "", "uses the environment variable %s, which is not set", name)
			return value
		})
	}
}

// resolve expands the environment in addresses and secrets, and finds relative file names from dir.
func (c *Config) resolve(at field, dir string) {
	join := func(files ...*string) {
		for _, f := range files {
			*f = promconfig.JoinDir(dir, *f)
		}
	}
	for name, s := range c.Sources {
		s.resolve(dir, expander(at.key("sources").key(name)))
	}
	for i := range c.API.Tokens {
		t := &c.API.Tokens[i]
		t.Token = promconfig.Secret(expander(at.key("api.tokens").index(i).key("token"))(string(t.Token)))
		join(&t.TokenFile)
	}
	if tls := c.API.TLS; tls != nil {
		join(&tls.CertFile, &tls.KeyFile, &tls.ClientCAFile)
	}
	if e := c.LeaderElection; e != nil {
		e.Namespace = expander(at.key("leader_election.namespace"))(e.Namespace)
	}
	for i, w := range c.Specs {
		if w.Target != nil && w.Target.Webhook != nil {
			hook := w.Target.Webhook
			expand := expander(at.key("workloads").index(i).key("target.webhook"))
			hook.URL, hook.Secret = expand(hook.URL), expand(hook.Secret)
			join(&hook.SecretFile)
		}
	}
}
