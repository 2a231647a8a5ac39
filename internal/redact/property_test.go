package redact

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

func TestDocumentsLoseTheirSecretsAndStillParse(t *testing.T) {
	type document struct {
		Settings map[string]string
		Args     []string
		Last     string
	}
	codecs := []struct {
		marshal   func(any) ([]byte, error)
		unmarshal func([]byte, any) error
	}{{json.Marshal, json.Unmarshal}, {yaml.Marshal, yaml.Unmarshal}, {toml.Marshal, toml.Unmarshal}}
	names := []string{"password", "adminPassword", "ansible_ssh_pass", "token", "secret-key", "client-key-data"}
	symbols := strings.Split(`"|'|\|#|: |,|]|}|=|&|@|/|$|密|`+"\n", "|")
	random := rand.New(rand.NewPCG(5, 6))
	for range 1500 {
		head, tail := "Q"+strconv.FormatUint(random.Uint64(), 36), "Z"+strconv.FormatUint(random.Uint64(), 36)
		name, codec := names[random.IntN(len(names))], codecs[random.IntN(len(codecs))]
		encoded, err := codec.marshal(document{
			Settings: map[string]string{name: head + symbols[random.IntN(len(symbols))] + tail, "user": "ops"},
			Args:     []string{"--" + name + "=" + head, "--" + name, tail, "https://ops:" + head + "@h", pemBlock("PRIVATE KEY", head, tail)},
			Last:     "kept",
		})
		if err != nil {
			t.Fatal(err)
		}
		text := string(encoded)
		masked := Secrets(text)
		checkInvariants(t, text)
		var got struct {
			Settings map[string]string
			Args     []string
			Last     string
		}
		if err := codec.unmarshal([]byte(masked), &got); err != nil || got.Last != "kept" || got.Settings["user"] != "ops" || len(got.Args) != 5 {
			t.Fatalf("%s\nbecame\n%s\n%v", text, masked, err)
		}
		if strings.Contains(masked, head) || strings.Contains(masked, tail) {
			t.Fatalf("a secret is left in\n%s", masked)
		}
	}
}

func checkInvariants(t *testing.T, text string) {
	t.Helper()
	masked := Secrets(text)
	if again := Secrets(masked); again != masked {
		t.Fatalf("%q became %q and then %q", text, masked, again)
	}
	if strings.Count(masked, "\n") != strings.Count(text, "\n") {
		t.Fatalf("%q became %q, with other lines", text, masked)
	}
	if json.Valid([]byte(text)) && !json.Valid([]byte(masked)) {
		t.Fatalf("%q became %q, which is not JSON", text, masked)
	}
}

func FuzzSecrets(f *testing.F) {
	f.Add("a:\n  password: |\n    b\n  token: 'c' # d\nargs: [--token=e, --token, f]")
	f.Add(`{"a":"token=\"b\" https://c:d@e","password":1}`)
	f.Add("K3S_TOKEN=K10" + fake("0f", 64) + "::server:a --password b\npassword = \"\"\"c\"\"\"")
	f.Add(pemBlock("PRIVATE KEY", fake("Ab3+/z", 64), "Zm8="))
	f.Fuzz(func(t *testing.T, text string) {
		checkInvariants(t, text)
		quoted, _ := json.Marshal(text)
		checkInvariants(t, string(quoted))
	})
}

func TestJumbledTextKeepsTheInvariants(t *testing.T) {
	pieces := strings.Split(`token|password|--token|secret|auth|name|value|=| = |:|: | |  |"|'|\|\"|\n|,|[|]|{|}|- |#|@|https://|abc|x1y2z3w4|12|true|密码|`+
		"\n|\r\n|Bearer |curl -u a:|K100f0f0f0f::|"+Mask+"|"+pemBlock("PRIVATE KEY", "|"), "|")
	random := rand.New(rand.NewPCG(7, 8))
	jumble := func() (text string) {
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 2000 {
		checkInvariants(t, jumble())
		encoded, _ := json.Marshal(map[string][]string{jumble(): {jumble(), jumble()}})
		checkInvariants(t, string(encoded))
	}
}
