package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"postern/spangate"
)

func measureAlarms(s settings, config spangate.Config, files []file, random *rand.Rand) ([]tally, error) {
	others, err := readAll(s.others)
	if err != nil {
		return nil, err
	}
	prose, err := readAll(s.prose)
	if err != nil {
		return nil, err
	}
	language := mainExtension(files)
	sameLanguage := func(extension string) bool { return extension == language }
	isProse := func(extension string) bool { return extension == ".md" || extension == ".rst" || extension == ".txt" }
	licences, imports := boilerplate(slices.Concat(files, others), language)

	// A tenth of the code at most is served, so that spans have unserved neighbours.
	served := chunks(files, sameLanguage, random)
	served = draw(served, min(len(served)/10, s.each/2), random)
	slices.SortFunc(served, func(a, b sample) int { return strings.Compare(a.String(), b.String()) })
	servedConfig := config
	for i, span := range served {
		servedConfig.Spans = append(servedConfig.Spans, span.Span)
		served = append(served, sample{span.Span, span.text + "\n" + served[random.IntN(i+1)].text})
	}

	var tallies []tally
	for _, kind := range []struct {
		name    string
		config  spangate.Config
		samples []sample
	}{
		{"served spans, alone and in pairs", servedConfig, served},
		{"other projects' code", config, chunks(others, sameLanguage, random)},
		{"prose", config, chunks(prose, isProse, random)},
		{"licence headers", config, licences},
		{"import blocks", config, imports},
	} {
		tripwire, err := spangate.Arm(kind.config)
		if err != nil {
			return nil, err
		}
		t := tally{name: kind.name}
		foreign := kind.name == "other projects' code" || kind.name == "prose"
		for _, message := range draw(kind.samples, s.each, random) {
			t.sent++
			leak, err := tripwire.Check(call(field("text", message.text)))
			if leak == nil && err == nil {
				continue
			}
			t.blocked++
			label := "FALSE ALARM"
			if foreign && leak != nil && holdsPassage(message.text, files, leak.Span) {
				t.copies, label = t.copies+1, "COPY"
			}
			fmt.Fprintf(s.failures, "%s (%s) %s: %v %v\n%s\n", label, kind.name, message.Span, leak, err, excerpt(files, leak))
		}
		tallies = append(tallies, t)
		tripwire.Close()
	}
	return tallies, nil
}

func readAll(dirs []string) ([]file, error) {
	var all []file
	for _, dir := range dirs {
		files, err := readFiles(dir, nil)
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

func mainExtension(files []file) string {
	lines := map[string]int{}
	for _, f := range files {
		lines[path.Ext(f.path)] += len(f.lines)
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(lines)), func(a, b string) int { return lines[a] - lines[b] })
}

func boilerplate(files []file, language string) (licences, imports []sample) {
	for _, f := range files {
		licences = append(licences, f.licences()...)
		is := f.imports()
		if start := slices.Index(is, true); start >= 0 && path.Ext(f.path) == language {
			end := start
			for end < len(is) && (is[end] || strings.TrimSpace(f.lines[end]) == "") {
				end++
			}
			imports = append(imports, f.sample(start, end))
		}
	}
	return licences, imports
}

// holdsPassage reports whether a message has, spacing aside, one of the very
// passages that the tripwire must catch. No tripwire could let that pass.
func holdsPassage(message string, files []file, near spangate.Span) bool {
	message = unspaced(message, nil)
	lines := linesOf(files, near.Path)
	for i := max(0, near.Start-3); i < min(near.End, len(lines)); i++ {
		one, three := unspaced(lines[i], nil), unspaced(strings.Join(lines[i:min(i+3, len(lines))], ""), nil)
		if weight(one) >= 60 && strings.Contains(message, one) || weight(three) >= 100 && strings.Contains(message, three) {
			return true
		}
	}
	return false
}

func linesOf(files []file, name string) []string {
	if i := slices.IndexFunc(files, func(f file) bool { return f.path == name }); i >= 0 {
		return files[i].lines
	}
	return nil
}

func excerpt(files []file, leak *spangate.Leak) string {
	if leak == nil {
		return ""
	}
	lines := linesOf(files, leak.Path)
	return strings.Join(lines[min(leak.Start-1, len(lines)):min(leak.End, leak.Start+7, len(lines))], "\n")
}
