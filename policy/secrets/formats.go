package secrets

// Rules that go by context, not by the secret's own shape.
const (
	envRule      = "env-value"
	namedRule    = "named-secret"
	authRule     = "authorization"
	passwordRule = "url-password"
)

var vagueRules = []string{envRule, namedRule, authRule, passwordRule}

// open is the max of a format whose length has no fixed end.
const open = 1 << 30

// formats lists rule, prefix, anchor, matcher, and the class and the least and
// greatest length of what follows the prefix. Ranges are wider than today's
// tokens, because providers lengthen them.
var formats = []pattern{
	// Clouds.
	{"aws-access-key", "AKIA", 0, token, upper | digit, 16, 16},
	{"aws-access-key", "ASIA", 0, token, upper | digit, 16, 16},
	{"aws-access-key", "ABIA", 1, token, upper | digit, 16, 16},
	{"aws-bedrock-key", "ABSKQmVkcm9ja0FQSUtleS", 2, distinct, base64, 40, open},
	{"aws-bedrock-key", "bedrock-api-key-", 6, distinct, base64, 40, open},
	{"gcp-api-key", "AIza", 0, token, urlSafe, 35, 40},
	{"google-oauth-secret", "GOCSPX-", 3, distinct, urlSafe, 24, open},
	{"google-oauth-token", "ya29.", 1, distinct, dotted, 30, open},
	{"google-oauth-token", "1//0", 0, random, urlSafe, 40, open},
	{"azure-key", "AccountKey=", 6, valueOnly, base64, 40, open},
	{"azure-key", "SharedAccessKey=", 11, valueOnly, base64, 40, open},
	{"azure-client-secret", "8Q~", 0, azureSecret, dotted | tilde, 31, 34},
	{"azure-client-secret", "7Q~", 0, azureSecret, dotted | tilde, 31, 34},
	{"alibaba-access-key", "LTAI", 0, random, alnum, 16, 20},
	{"digitalocean-token", "dop_v1_", 3, distinct, hex, 64, open},
	{"digitalocean-token", "doo_v1_", 3, distinct, hex, 64, open},
	{"digitalocean-token", "dor_v1_", 3, distinct, hex, 64, open},
	{"heroku-key", "HRKU-", 1, distinct, urlSafe, 36, open},
	{"fly-token", "fo1_", 1, token, urlSafe, 43, open},
	{"fly-token", "fm2_", 0, token, base64, 100, open},
	{"netlify-token", "nfp_", 0, token, alnum, 36, open},
	{"supabase-key", "sbp_", 0, token, alnum, 40, open},
	{"supabase-key", "sb_secret_", 0, distinct, urlSafe, 22, open},
	{"planetscale-token", "pscale_tkn_", 7, distinct, dotted | equals, 32, open},
	{"planetscale-token", "pscale_pw_", 6, distinct, dotted | equals, 32, open},
	{"databricks-token", "dapi", 0, token, hex, 32, 32},
	{"tailscale-key", "tskey-", 0, random, urlSafe, 24, open},

	// Code hosts and registries.
	{"github-token", "ghp_", 1, distinct, alnum, 30, open},
	{"github-token", "gho_", 1, distinct, alnum, 30, open},
	{"github-token", "ghu_", 1, distinct, alnum, 30, open},
	{"github-token", "ghs_", 0, distinct, alnum, 30, open},
	{"github-token", "ghr_", 1, distinct, alnum, 30, open},
	{"github-token", "github_pat_", 5, distinct, word, 40, open},
	{"gitlab-token", "glpat-", 0, segments, urlSafe, 20, open},
	{"gitlab-token", "glptt-", 0, segments, urlSafe, 20, open},
	{"gitlab-token", "glrt-", 0, segments, urlSafe, 20, open},
	{"gitlab-token", "gldt-", 0, segments, urlSafe, 20, open},
	{"atlassian-token", "ATATT3", 3, distinct, urlSafe | equals, 40, open},
	{"npm-token", "npm_", 1, token, alnum, 36, open},
	{"pypi-token", "pypi-Ag", 4, distinct, urlSafe, 50, open},
	{"rubygems-token", "rubygems_", 2, distinct, hex, 48, open},
	{"docker-token", "dckr_pat_", 1, distinct, urlSafe, 24, open},
	{"docker-token", "dckr_oat_", 1, distinct, urlSafe, 24, open},
	{"jfrog-token", "AKCp", 1, token, alnum, 69, 69},
	{"circleci-token", "CCIPAT_", 1, distinct, word, 40, open},

	// Model providers.
	{"anthropic-key", "sk-ant-", 0, modelKey, urlSafe, 24, open},
	{"openai-key", "sk-proj-", 0, modelKey, urlSafe, 24, open},
	{"openai-key", "sk-svcacct-", 0, modelKey, urlSafe, 24, open},
	{"openai-key", "sk-admin-", 0, modelKey, urlSafe, 24, open},
	{"openai-key", "sk-", 0, token, alnum, 32, open},
	{"openrouter-key", "sk-or-v1-", 0, distinct, alnum, 48, open},
	{"huggingface-token", "hf_", 0, token, alnum, 34, 40},
	{"groq-key", "gsk_", 0, token, alnum, 48, open},
	{"xai-key", "xai-", 0, token, alnum, 60, open},
	{"perplexity-key", "pplx-", 2, distinct, alnum, 40, open},
	{"replicate-token", "r8_", 0, token, alnum, 37, 40},
	{"nvidia-key", "nvapi-", 3, distinct, urlSafe, 60, open},
	{"langsmith-key", "lsv2_", 1, random, word, 36, open},
	{"pinecone-key", "pcsk_", 1, random, word, 50, open},
	{"tavily-key", "tvly-", 0, random, urlSafe, 28, open},

	// Chat, mail and payments.
	{"slack-token", "xoxb-", 0, slackToken, urlSafe, 20, open},
	{"slack-token", "xoxp-", 0, slackToken, urlSafe, 20, open},
	{"slack-token", "xoxa-", 0, slackToken, urlSafe, 20, open},
	{"slack-token", "xoxc-", 0, slackToken, urlSafe, 20, open},
	{"slack-token", "xoxe-", 0, slackToken, urlSafe, 20, open},
	{"slack-token", "xoxr-", 0, slackToken, urlSafe, 20, open},
	{"slack-token", "xoxs-", 0, slackToken, urlSafe, 20, open},
	{"slack-token", "xapp-", 0, slackToken, urlSafe, 20, open},
	{"slack-webhook", "hooks.slack.com/services/", 3, valueOnly, alnum | plusSlash, 40, open},
	{"discord-webhook", "discord.com/api/webhooks/", 17, valueOnly, urlSafe | plusSlash, 70, open},
	{"telegram-token", ":AA", 0, telegramToken, urlSafe, 32, 34},
	{"twilio-key", "SK", hexAnchor, token, hex, 32, 32},
	{"sendgrid-key", "SG.", 0, segments, urlSafe, 20, 24},
	{"mailgun-key", "key-", 1, token, hex, 32, 32},
	{"mailchimp-key", "-us", 0, mailchimpKey, digit, 1, 2},
	{"brevo-key", "xkeysib-", 0, distinct, urlSafe, 64, open},
	{"stripe-key", "sk_live_", 1, distinct, alnum, 16, open},
	{"stripe-key", "sk_test_", 1, distinct, alnum, 16, open},
	{"stripe-key", "rk_live_", 1, distinct, alnum, 16, open},
	{"stripe-key", "rk_test_", 1, distinct, alnum, 16, open},
	{"stripe-webhook-secret", "whsec_", 0, distinct, base64, 24, open},
	{"square-token", "sq0atp-", 0, distinct, urlSafe, 22, open},
	{"square-token", "sq0csp-", 0, distinct, urlSafe, 43, open},
	{"shopify-token", "shpat_", 0, distinct, hex, 32, open},
	{"shopify-token", "shpca_", 0, distinct, hex, 32, open},
	{"shopify-token", "shppa_", 0, distinct, hex, 32, open},
	{"shopify-token", "shpss_", 0, distinct, hex, 32, open},

	// Work and operations tools.
	{"notion-token", "ntn_", 1, token, alnum, 40, open},
	{"notion-token", "secret_", 1, random, alnum, 43, 43},
	{"linear-key", "lin_api_", 2, distinct, alnum, 40, open},
	{"figma-token", "figd_", 1, distinct, urlSafe, 38, open},
	{"postman-key", "PMAK-", 2, distinct, hex | dash, 59, open},
	{"sentry-token", "sntrys_", 3, distinct, base64 | underscore, 60, open},
	{"sentry-token", "sntryu_", 3, distinct, hex, 64, open},
	{"grafana-token", "glsa_", 0, distinct, word, 41, open},
	{"grafana-token", "glc_", 0, token, base64, 32, open},
	{"newrelic-key", "NRAK-", 2, distinct, alnum, 27, open},
	{"pulumi-token", "pul-", 1, token, hex, 40, 40},
	{"terraform-token", ".atlasv1.", 5, terraformToken, urlSafe | equals, 60, open},
	{"vault-token", "hvs.", 0, token, urlSafe, 24, open},
	{"vault-token", "hvb.", 0, token, urlSafe, 24, open},
	{"doppler-token", "dp.pt.", 0, distinct, alnum, 40, open},
	{"doppler-token", "dp.st.", 0, distinct, dotted, 40, open},
	{"1password-token", "ops_eyJ", 4, distinct, base64 | urlSafe, 100, open},

	// Keys and tokens of no one provider. LS0t… is a PEM file in base64, as
	// Kubernetes keeps it.
	{keyRule, keyBegin, 4, privateKey, 0, 0, 0},
	{keyRule, "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS", 1, distinct, base64, 40, open},
	{keyRule, "LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVk", 1, distinct, base64, 40, open},
	{keyRule, "LS0tLS1CRUdJTiBFQyBQUklWQVRFIEtFWS", 1, distinct, base64, 40, open},
	{keyRule, "LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEUgS0VZ", 1, distinct, base64, 40, open},
	{"age-key", "AGE-SECRET-KEY-1", 2, distinct, upper | digit, 58, open},
	{"jwt", "eyJ", 0, webToken, urlSafe, 8, open},

	// No secrets: a file that may hold some, and a marker, plain or as either half of encodedMarkers.
	{blobRule, `"blob"`, 2, blob, base64 | lineBreak, 8, open},
	{markerRule, markerOpen, 3, markerName, urlSafe, 1, 64},
	{markerRule, "W1JFRE", 1, encodedMarker, 0, 0, 0},
	{markerRule, "FDVEVEO", 0, encodedMarker, 0, 0, 0},
	{markerRule, "tSRURB", 0, encodedMarker, 0, 0, 0},
	{markerRule, "Q1RFRD", 0, encodedMarker, 0, 0, 0},
	{markerRule, "bUkVEQ", 1, encodedMarker, 0, 0, 0},
	{markerRule, "UNURUQ6", 4, encodedMarker, 0, 0, 0},

	// Secrets that only their surroundings give away.
	{passwordRule, "://", 0, urlPassword, 0, 0, 0},
	{passwordRule, `:\/`, 0, urlPassword, 0, 0, 0},
	{authRule, "Bearer ", 0, credential, token68, 20, open},
	{authRule, "Basic ", 0, basicCredential, base64, 8, open},
	{authRule, "auth", 1, namedLogin, base64, 16, open},
	{namedRule, "assword", 1, named, 0, 12, open},
	{namedRule, "ASSWORD", 1, named, 0, 12, open},
	{namedRule, "asswd", 1, named, 0, 12, open},
	{namedRule, "ASSWD", 1, named, 0, 12, open},
	{namedRule, "key", 0, named, 0, 20, open},
	{namedRule, "Key", 0, named, 0, 20, open},
	{namedRule, "KEY", 0, named, 0, 20, open},
	{namedRule, "ecret", 0, named, 0, 20, open},
	{namedRule, "ECRET", 0, named, 0, 20, open},
	{namedRule, "oken", 0, named, 0, 20, open},
	{namedRule, "OKEN", 0, named, 0, 20, open},
}
