package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parameter expands $name and ${…}. Only "$@" and "${array[@]}" give other
// than one element.
func (c *checker) parameter(exp *syntax.ParamExp) []value {
	if exp.Param == nil {
		return []value{opaque(0)}
	}
	elements, isSet := c.elements(exp.Param.Value, exp.Index)
	if exp.Excl {
		elements, isSet = c.elements(join(elements, "").text, nil)
	}
	if exp.Length {
		return []value{opaque(0)}
	}
	var operand value
	if exp.Exp != nil {
		operand = c.word(exp.Exp.Word)
		switch exp.Exp.Op {
		case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
			return []value{operand}
		case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
			if whole := join(elements, ""); !isSet || whole.text == "" {
				operand.taint |= whole.taint
				if exp.Exp.Op == syntax.AssignUnset || exp.Exp.Op == syntax.AssignUnsetOrNull {
					c.scope.set(exp.Param.Value, operand)
				}
				return []value{operand}
			}
		}
	}
	if len(elements) == 0 && (exp.Slice != nil || exp.Repl != nil) {
		elements = []value{{}} // the operands are expanded all the same
	}
	out := make([]value, len(elements))
	for i, element := range elements {
		switch {
		case exp.Slice != nil:
			element = c.slice(element, exp.Slice)
		case exp.Repl != nil:
			element = c.replace(element, exp.Repl)
		case exp.Exp != nil && exp.Exp.Op == syntax.OtherParamOps && operand.text == "P": // expanded as a prompt
			element = c.expandAgain(element)
		case exp.Exp != nil:
			element.text = c.transform(element.text, exp.Exp.Op, operand.text)
		}
		out[i] = element
	}
	return out
}

// elements looks a parameter up. One that the command has not set is unknown.
func (c *checker) elements(name string, index syntax.ArithmExpr) (elements []value, isSet bool) {
	position := "0"
	if index != nil {
		position = c.arithmetic(index)
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		name, position = "@", strconv.Itoa(n-1)
	} else if name == "@" || name == "*" {
		name, position = "@", "@"
	}
	elements, isSet = c.variable(name)
	n, err := strconv.Atoi(position)
	switch {
	case !isSet && secretName(name):
		return []value{opaque(secret)}, false
	case !isSet:
		return []value{opaque(0)}, false
	case err != nil: // all of them, or any one
		return elements, true
	case n < 0 || n >= len(elements):
		return []value{{}}, true
	}
	return elements[n : n+1], true
}

// arithmetic returns the text of an expression that is a single word.
func (c *checker) arithmetic(expr syntax.ArithmExpr) string {
	if word, ok := expr.(*syntax.Word); ok {
		return c.word(word).text
	}
	c.substitutions(expr)
	return unknown
}

func (c *checker) slice(v value, slice *syntax.Slice) value {
	bounds := [2]int{0, len(v.text)}
	exact := v.known()
	for i, expr := range []syntax.ArithmExpr{slice.Offset, slice.Length} {
		if expr != nil {
			n, err := strconv.Atoi(c.arithmetic(expr))
			bounds[i], exact = min(n, len(v.text)), exact && err == nil && n >= 0
		}
	}
	if !exact {
		return opaque(v.taint &^ secret) // a few characters of a token are how people check that it is set
	}
	return v.with(v.text[bounds[0]:min(bounds[0]+bounds[1], len(v.text))])
}

func (c *checker) replace(v value, repl *syntax.Replace) value {
	old, with := c.word(repl.Orig), c.word(repl.With)
	v.taint |= with.taint
	if old.text == "" || !old.known() || strings.ContainsAny(old.text, "*?[#%") {
		return v.with(unknown)
	}
	count := 1
	if repl.All {
		count = strings.Count(v.text, old.text)
	}
	c.spend(len(v.text) + count*len(with.text))
	return v.with(strings.Replace(v.text, old.text, with.text, count))
}

// transform applies ${name#pattern}, ${name^^} and their kin.
func (c *checker) transform(text string, op syntax.ParExpOperator, pattern string) string {
	switch op {
	case syntax.UpperAll:
		return strings.ToUpper(text)
	case syntax.LowerAll:
		return strings.ToLower(text)
	case syntax.UpperFirst, syntax.LowerFirst, syntax.OtherParamOps:
		return unknown
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		if !isKnown(pattern) || strings.ContainsAny(pattern, "?[") {
			return unknown
		}
		c.spend(len(text) * (len(text) + len(pattern)))
		for n := range len(text) + 1 {
			if op == syntax.RemLargePrefix || op == syntax.RemSmallSuffix {
				n = len(text) - n
			}
			cut, kept := text[:n], text[n:]
			if op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix {
				cut, kept = kept, cut
			}
			if wildcard(pattern, cut) {
				return kept
			}
		}
	}
	return text
}

// assign carries out name=value in all its forms.
func (c *checker) assign(a *syntax.Assign) {
	if a.Index != nil {
		c.substitutions(a.Index)
	}
	name := a.Name.Value
	old, _ := c.variable(name)
	c.spend(16 * len(old))
	var elements []value
	if a.Append || a.Index != nil {
		elements = append(elements, old...)
	}
	switch {
	case a.Array != nil:
		for _, element := range a.Array.Elems {
			if element.Index != nil {
				c.substitutions(element.Index)
			}
			if element.Value != nil {
				elements = append(elements, c.fields([]*syntax.Word{element.Value})...)
			}
		}
		c.scope.set(name, elements...)
	case a.Index != nil:
		// Which element changes is not followed, so the first may be any.
		c.scope.set(name, append([]value{opaque(0), c.word(a.Value)}, elements...)...)
	default:
		c.setVariable(name, join(append(elements, c.word(a.Value)), ""))
	}
}

// commandVariables hold a command that other programs run.
const commandVariables = `PAGER MANPAGER GIT_PAGER EDITOR VISUAL GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH GIT_SSH_COMMAND
	GIT_EXTERNAL_DIFF GIT_ASKPASS SSH_ASKPASS SUDO_ASKPASS BROWSER PROMPT_COMMAND`

func (c *checker) setVariable(name string, v value) {
	switch {
	case listed(commandVariables, name):
		c.child(v, nil)
	case name == "BASH_ENV":
		c.runFile(v, nil)
	case name == "GLOBIGNORE":
		c.dotGlob = true
	default:
		c.subscripts(v)
		c.matchRules(call{name: "export", args: []value{v.with(name + "=" + v.text)}})
	}
	c.scope.set(name, v)
}

// assignText carries out an assignment that is an argument, as of env.
func (c *checker) assignText(arg value) bool {
	name, text, ok := strings.Cut(arg.text, "=")
	if ok = ok && syntax.ValidName(name); ok {
		c.setVariable(name, arg.with(text))
	}
	return ok
}

// declare walks export, local and their kin.
func (c *checker) declare(decl *syntax.DeclClause) value {
	names, reference := 0, false
	for _, arg := range decl.Args {
		if arg.Name == nil {
			for _, field := range c.fields([]*syntax.Word{arg.Value}) {
				if reference = reference || field.text == "-n"; !strings.HasPrefix(field.text, "-") {
					c.assignText(field)
					names++
				}
			}
			continue
		}
		if names++; !arg.Naked {
			c.assign(arg)
		}
		if reference {
			c.scope.set(arg.Name.Value, opaque(0))
		}
	}
	if names == 0 {
		return opaque(environment)
	}
	return value{}
}
