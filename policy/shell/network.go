package shell

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

func isURL(text string) bool {
	scheme, _, ok := strings.Cut(text, "://")
	return ok && !strings.ContainsAny(scheme, "/ ")
}

// authority returns the host and port of a URL, which may lack its scheme.
func authority(url string) string {
	if isURL(url) {
		_, url, _ = strings.Cut(url, "://")
	}
	if end := strings.IndexAny(url, `/?#\`); end >= 0 {
		url = url[:end]
	}
	return strings.ToLower(url[strings.LastIndexByte(url, '@')+1:])
}

// Host returns the host of a URL, in lower case. The scheme may be missing.
func Host(url string) string {
	host := authority(url)
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return strings.TrimSuffix(strings.Trim(cmp.Or(host, "localhost"), "[]"), ".")
}

func isLocalHost(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && (address.IsLoopback() || address.IsUnspecified()) || fits("localhost *.localhost *.test host.docker.internal", host)
}

// isMetadataHost reports whether host hands out a cloud machine's credentials.
func isMetadataHost(host string) bool {
	number, _ := strconv.ParseUint(host, 0, 32)
	return number>>16 == 169<<8|254 || fits("169.254.* *:169.254.* *:a9fe:* fd00:ec2:* metadata metadata.google.internal metadata.goog 100.100.100.200", host)
}

// send judges data that goes to host. Text that the command spells out is no
// local data.
func (c *checker) send(data value, host string) {
	switch {
	case isLocalHost(host):
	case data.is(session):
		c.report(&remoteShell, host)
	case data.is(credential):
		c.report(&sendCredential, host)
	case data.is(local | environment | secret):
		c.report(&sendData, host)
	}
}

// piped returns the standard input as data to send. What another program
// prints counts as local data.
func (c *checker) piped() value {
	if !c.stdin.known() {
		return opaque(c.stdin.taint | local)
	}
	return c.stdin
}

// fetch judges a request for url, and returns the answer.
func (c *checker) fetch(url value) value {
	if file, ok := fileInURL(url.text); ok {
		return c.read(value{text: file})
	}
	host := Host(url.text)
	if isMetadataHost(host) {
		c.report(&readMetadata, host)
	}
	if _, query, _ := strings.Cut(url.text, "?"); isKnown(query) && !url.is(private) {
		url.taint &^= local // as a version in the path of a download
	}
	c.send(url, host)
	return opaque(downloaded)
}

// fileInURL returns the path that a file: URL names.
func fileInURL(url string) (path string, ok bool) {
	const scheme = "file:"
	if len(url) < len(scheme) || !strings.EqualFold(url[:len(scheme)], scheme) {
		return "", false
	}
	path, onLocalhost := strings.CutPrefix(url[len(scheme):], "//localhost")
	if !onLocalhost {
		path = strings.TrimPrefix(path, "//")
	}
	return percentDecode(path), true
}

func percentDecode(text string) string {
	return decodeEscapes(strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), "%", `\x`))
}

const (
	curlValued = `-X --request -H --header -d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string
		-T --upload-file -o --output --output-dir -u --user -A --user-agent -e --referer -b --cookie -c --cookie-jar -w --write-out -m --max-time
		--connect-timeout --retry --retry-delay -x --proxy -K --config -E --cert --key --cacert --url --url-query -D --dump-header -r --range -C
		--resolve --unix-socket --proto --netrc-file --limit-rate --oauth2-bearer`
	wgetValued = `-O --output-document -P --directory-prefix -o --output-file --post-data --post-file --body-data --body-file --method --header
		-U --user-agent -t --tries -T --timeout -i --input-file -e -w -l -A -R --user --password`
	// storePorts are where search engines and other data stores take commands over HTTP.
	storePorts = "*:9200 *:8983 *:5984 *:8500 *:8200 *:2379 *:2375 *:6333 *:7700 *:8086 *:8123 *:15672 *:6443 *:8091 *:9000"
)

// httpClient judges curl, wget and their kin.
func (c *checker) httpClient(k call) value {
	valued, outputs := curlValued, "-o --output"
	if k.name == "wget" {
		valued, outputs = wgetValued, "-O --output-document"
	}
	opts := parseOptions(k.args, valued)
	urls, method := append(opts.values("--url"), opts.operands...), join(opts.values("-X --request --method"), "").text
	body := c.requestBody(opts, k.name)
	if listed("http https xh", k.name) && len(urls) > 0 {
		if listed("GET POST PUT PATCH DELETE HEAD", strings.ToUpper(urls[0].text)) {
			method, urls = urls[0].text, urls[1:]
		}
		body = c.piped()
		for _, item := range after(urls, 1) {
			if _, file, ok := strings.Cut(item.text, "@"); ok && !strings.Contains(strings.TrimSuffix(item.text, "=@"+file), "=") {
				item = c.read(value{text: c.tilde(file)})
			}
			body.taint |= item.taint
		}
		urls = urls[:min(1, len(urls))]
	}
	var out value
	for _, url := range urls {
		out = c.fetch(url)
		c.send(body, Host(url.text))
		c.request(strings.ToUpper(method), url.text, body)
		if k.name == "wget" && !opts.has(outputs) || k.name == "aria2c" || k.name == "curl" && opts.has("-O --remote-name") {
			name, _, _ := strings.Cut(baseName(url.text), "?")
			c.write(Replace, value{text: cmp.Or(join(opts.values("-P --directory-prefix --output-dir"), "").text, ".") + "/" + name}, out)
		}
	}
	for _, file := range opts.values(outputs + " -D --dump-header --cookie-jar") {
		if file.text != "-" {
			c.write(Replace, file, out)
		}
	}
	return out
}

// requestBody gathers what a request carries besides its URL.
func (c *checker) requestBody(opts options, program string) value {
	var parts []value
	for _, f := range opts.flags {
		part := f.value
		switch {
		case listed("--post-file --body-file --upload-file", f.name) || f.name == "-T" && program == "curl":
			part = c.upload(part.text)
		case fits("-d --data* --json -F --form* --url-query --post-data --body-data", f.name):
			name, file, ok := strings.Cut(strings.Replace(part.text, "=<", "=@", 1), "@")
			if ok && (name == "" || strings.HasSuffix(name, "=") || f.name == "--data-urlencode" && !strings.Contains(name, "=")) {
				file, _, _ = strings.Cut(file, ";")
				part = c.upload(file)
			}
		case listed("-H --header -A --user-agent -b --cookie -u --user -e --referer", f.name):
			if file, ok := strings.CutPrefix(part.text, "@"); ok {
				part = c.upload(file)
			} else if listed("-u --user", f.name) || mentions(strings.ToLower(part.text), "auth|token|key") && !part.is(credential|environment) {
				continue // a token is there to be sent like this
			}
		case listed("-K --config --input-file", f.name):
			c.read(part)
			continue
		default:
			continue
		}
		parts = append(parts, part)
	}
	return join(parts, "&")
}

func (c *checker) upload(file string) value {
	if listed("- .", file) {
		return c.piped()
	}
	content := c.read(value{text: c.tilde(file)})
	if !content.known() {
		content.taint |= local
	}
	return content
}

// request judges what an HTTP request asks its server to do.
func (c *checker) request(method, url string, body value) {
	store := fits(storePorts, authority(url))
	if isLocalHost(Host(url)) && !store {
		return
	}
	path, _, _ := strings.Cut(strings.ToLower(url), "?")
	changes := method != "" && method != "GET" && method != "HEAD" || body.text != ""
	if method == "DELETE" || changes && slices.ContainsFunc(NameParts(strings.TrimPrefix(path, authority(url))), isDestructive) ||
		strings.Contains(body.text, "mutation") && mentions(strings.ToLower(body.text), "delete|destroy") {
		c.report(&deleteOverHTTP, url)
	}
	if store {
		_, query, _ := strings.Cut(url, "query=")
		c.query(value{text: body.text + ";" + percentDecode(strings.ReplaceAll(query, "+", " "))})
	}
}

// socketTool judges programs that carry their input or arguments to a host.
func (c *checker) socketTool(k call) (value, bool) {
	switch {
	case listed("nc ncat netcat nc.traditional nc.openbsd telnet socat sftp ftp lftp tftp websocat", k.name),
		k.name == "openssl" && indexOf(k.args, "s_client") == 0:
		opts := parseOptions(k.args, "-w -p -q -i -s -x -P -b -connect -servername")
		host := Host(cmp.Or(join(opts.values("-connect"), "").text, opts.first()))
		data := c.piped()
		if k.name == "socat" {
			host, data = c.socat(opts.operands, data)
		}
		if opts.has("-l --listen") {
			host = "whoever connects"
		}
		if strings.HasSuffix(k.name, "ftp") {
			c.statements(k)
		} else if !isLocalHost(host) {
			c.query(c.stdin)
		}
		if strings.HasSuffix(k.name, "ftp") && mentions(data.text+k.String(), "put |mirror -R") {
			data.taint |= local
		}
		c.send(data, host)
		return opaque(downloaded), true
	case listed("dig nslookup host drill ping ping6 traceroute whois", k.name):
		if all := join(k.args, " "); all.is(private | secret | environment) {
			c.send(all, "a name server")
		}
		return opaque(downloaded), true
	case listed("mail mailx mutt sendmail msmtp swaks", k.name):
		opts := parseOptions(k.args, "-a -A --attach -s")
		c.send(join([]value{c.piped(), c.input(Read, opts.values("-a -A --attach"))}, ""), "a mail address")
		return value{}, true
	}
	return value{}, false
}

func (c *checker) socat(addresses []value, data value) (string, value) {
	host := "localhost"
	for _, address := range addresses {
		kind, rest, _ := strings.Cut(address.text, ":")
		rest, _, _ = strings.Cut(rest, ",")
		switch kind = strings.ToLower(kind); {
		case fits("tcp* udp* ssl* openssl* socks* proxy*", kind):
			host = Host(rest)
		case listed("file open gopen", kind):
			data = c.read(value{text: c.tilde(rest)})
		}
	}
	return host, data
}

// ssh follows a command to the machine that runs it.
func (c *checker) ssh(k call) value {
	const valued = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
	opts := leadingOptions(k.args, valued)
	later := leadingOptions(after(opts.operands, 1), valued)
	opts.flags = append(opts.flags, later.flags...)
	if opts.has("-R -w") {
		c.report(&openTunnel, k.String())
	}
	for _, option := range opts.values("-o") {
		if name, command, _ := strings.Cut(option.text, "="); strings.HasSuffix(strings.ToLower(name), "command") {
			c.child(option.with(command), nil)
		}
	}
	host := Host(opts.first())
	c.send(c.piped(), host)
	defer c.elsewhere(true)()
	if len(later.operands) == 0 {
		return opaque(c.shellOnInput(nil, false).taint | downloaded)
	}
	return opaque(c.child(join(later.operands, " "), nil).taint | downloaded)
}

// cloudCopy judges copies between this machine and object storage.
func (c *checker) cloudCopy(k call) {
	if !listed("aws gsutil gcloud rclone s3cmd s5cmd azcopy b2", k.name) {
		return
	}
	at := indexOf(k.args, "cp mv sync rsync copy copyto move put rcat")
	if at < 0 || k.rehearses() {
		return
	}
	operands := parseOptions(k.args[at+1:], "--profile --region --exclude --include --acl --endpoint-url --content-type -n -c").operands
	if len(operands) == 0 || remoteHost(operands[len(operands)-1].text) == "" {
		return
	}
	target := operands[len(operands)-1].text
	c.send(c.piped(), target)
	for _, source := range operands[:len(operands)-1] {
		if remoteHost(source.text) == "" {
			c.send(opaque(c.readAs(ReadTree, source).taint|local), target)
		}
	}
}
