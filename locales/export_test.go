package locales

// These are for the tests that import packages which import this one.
var (
	Texts        = catalogue
	Placeholders = placeholders
)

func IsRetired(id string) bool {
	content, _ := catalogues.ReadFile("retired.en.yaml") // without it, none is
	retired, _ := parseFile(content)
	_, kept := retired[id]
	return kept
}
