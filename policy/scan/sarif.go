package scan

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// SARIF is a log in the Static Analysis Results Interchange Format, 2.1.0.
type SARIF struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Results []sarifResult `json:"results"`
}

type sarifRule struct {
	ID          string    `json:"id"`
	Description sarifText `json:"shortDescription"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID       string            `json:"ruleId"`
	Level        string            `json:"level"`
	Message      sarifText         `json:"message"`
	Locations    [1]sarifLocation  `json:"locations"`
	Fingerprints map[string]string `json:"partialFingerprints"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

// SARIF converts a report. Files below dir get relative addresses, which is
// how code hosts find them.
func (r Report) SARIF(version, dir string) SARIF {
	var run sarifRun
	driver := &run.Tool.Driver
	driver.Name, driver.Version = "postern", version
	for _, f := range r.Findings {
		if rule := (sarifRule{f.Rule, sarifText{spaced(f.Rule)}}); !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
		// A code host renders a message's links, so the server's own text stays out.
		result := sarifResult{
			RuleID: f.Rule, Level: [...]string{Low: "note", Medium: "warning", High: "error"}[f.Severity],
			Message: sarifText{strings.NewReplacer("[", `\[`, "]", `\]`).Replace(f.Subject() + " " + f.Message)}, Fingerprints: map[string]string{"postern/v1": f.Fingerprint},
		}
		place := &result.Locations[0].Physical
		place.Artifact.URI, place.Region.StartLine = fileURI(f.File, dir), max(1, f.Line)
		run.Results = append(run.Results, result)
	}
	return SARIF{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}

func fileURI(file, dir string) string {
	if relative, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	address := url.URL{Path: filepath.ToSlash(file)}
	if filepath.IsAbs(file) {
		address.Scheme, address.Path = "file", "/"+strings.TrimPrefix(address.Path, "/")
	}
	return address.String()
}
