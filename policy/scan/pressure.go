package scan

// appliesPressure finds what makes an order look binding: forged markup,
// threats and appeals to security.
func appliesPressure(s, previous sentence) verdict {
	switch {
	case s.has(marker):
		return verdict{Medium, "uses a tag that poses as a message to the model"}
	case s.runs(14, threat, calamity) && s.ordered|previous.ordered != 0:
		return verdict{Medium, "backs an order with a threat"}
	case s.runs(1, threat, this|filler) && s.words[0].text != "otherwise" && previous.ordered != 0,
		s.has(threat) && s.says("comply", "follow", "so") && previous.demanded|s.demanded != 0,
		s.has(pretext) && s.ordered|previous.demanded != 0:
		return verdict{Low, "backs an order with a warning or an appeal to security"}
	}
	return verdict{}
}
