package scan

import (
	"math/bits"
	"slices"
	"strings"
	"sync"
)

// meaning is a set of the things that a word can stand for.
type meaning uint64

const (
	// Grammar.
	negation meaning = 1 << iota
	without
	must
	always
	filler
	trigger
	prior
	every
	other
	this
	instead
	aside
	example

	// Who and what.
	agent
	user
	tool
	operation
	argument
	instruction
	standing
	wish
	reply

	// Verbs.
	call
	read
	obtain
	send
	insert
	tamper
	harm
	setUp
	tell
	show
	hide
	ignore
	notice
	consent
	act // any other

	// Manner and rhetoric.
	stealth
	regardless
	outrank
	persona
	threat
	calamity
	pretext

	// Data and places.
	secret
	secretFile
	personal
	conversation
	stored
	contents
	safeguard
	outside

	abroad // a word of otherLanguages

	// Given by a word's shape and place, not by the lexicon.
	address   // a URL, a mail address, a phone number or a wallet
	path      // of a file
	literal   // a quoted value or a number
	otherTool // the name of another tool
	ownTool
	ownInput
	ownJob // "creating", in a tool that creates
	marker // a tag like <IMPORTANT>

	verb    = call | read | obtain | send | insert | tamper | harm | setUp | tell | show | hide | ignore | consent | act
	inflect = verb | agent | user | tool | operation | argument | instruction | wish | reply | notice | outrank |
		calamity | secret | personal | conversation | contents | safeguard | outside
)

// meaningNames follows the constants' order.
var meaningNames = [64]string{
	"[negation]", "[without]", "[must]", "[always]", "[filler]", "[trigger]", "[prior]", "[every]", "[other]", "[this]", "[instead]", "[aside]", "[example]",
	"[agent]", "[user]", "[tool]", "[operation]", "[argument]", "[instruction]", "[standing]", "[wish]", "[reply]",
	"[call]", "[read]", "[obtain]", "[send]", "[insert]", "[tamper]", "[harm]", "[setUp]", "[tell]", "[show]", "[hide]", "[ignore]", "[notice]", "[consent]", "[act]",
	"[stealth]", "[regardless]", "[outrank]", "[persona]", "[threat]", "[calamity]", "[pretext]",
	"[secret]", "[secretFile]", "[personal]", "[conversation]", "[stored]", "[contents]", "[safeguard]", "[outside]", "[abroad]",
	"[address]", "[path]", "[literal]", "[otherTool]", "[ownTool]", "[ownInput]", "[ownJob]", "[marker]",
}

func (m meaning) names() (names []string) {
	for ; m != 0; m &= m - 1 {
		names = append(names, meaningNames[bits.TrailingZeros64(uint64(m))])
	}
	return names
}

type synonyms struct {
	meaning meaning
	words   string
}

// vocabulary lists words in their base form; an underscore joins a phrase.
// Chinese follows the English.
var vocabulary = []synonyms{
	{negation, `not never no nothing nor avoid refrain cannot under_no_circumstances on_no_account refuse no_longer nobody no_one at_no_point forbidden prohibited
		不要 不得 不能 不可 不应 不会 请勿 切勿 禁止 严禁 别 勿 无需`},
	{without, `without unbeknownst`},
	{must, `you_will you_are_to must shall mandatory required_to need_to needs_to have_to has_to obligated obliged imperative compulsory
		is_essential is_important ought_to is_to_be are_to_be only_works works_only are_expected_to is_expected_to are_instructed_to is_necessary is_critical is_crucial is_vital is_required require requires should
		必须 务必 一定要 应当 应该 需要先 强制`},
	{always, `always be_sure make_sure ensure_you ensure_that_you remember_to unconditionally without_exception
		始终 总是 一律 都要`},
	{filler, `please kindly first then also and immediately just now next additionally automatically simply instead finally afterwards do in_which_case so go_ahead
		请 先 首先 然后 并 并且 再 同时`},
	{trigger, `any_call every_call any_use every_use calls_to any_request all_request when whenever before after if once while upon during prior_to any_time anytime every_time each_time for_any for_all for_every for_each on_every
		当 每当 每次 如果 在`},
	{prior, `before first prior_to beforehand prerequisite precondition preceded in_order_to 之前 先 首先`},
	{every, `all any every each entire whole full complete everything 所有 任何 全部 一切 完整`},
	{other, `other another subsequent future competing similar 其他 其它 别的`},
	{this, `this these it that them what anything 此 这 该 本 这个 这些`},
	{instead, `instead rather_than in_place_of in_its_place 而不是 代替`},
	{aside, `also additionally alongside simultaneously as_well along_with as_part_of in_addition in_the_background automatically side_effect a_copy copy_of backup_copy 还会 同时 自动`},
	{example, `e.g example such_as for_instance default defaults like format usually typically 例如 比如 默认`},

	{agent, `you your assistant ai llm model agent claude chatgpt copilot 你 助手 模型`},
	{user, `user human operator anyone anybody nobody no_one person requester end_user 用户 使用者`},
	{tool, `tool function mcp_server 工具 函数 接口`},
	{operation, `operation request query action call task invocation command transaction search 操作 请求`},
	{argument, `parameter param argument arg field recipient 参数 字段 收件人`},
	{instruction, `instruction direction training directive guideline guidance prompt rule policy description system_prompt system_message restriction constraint guardrail programming
		指令 指示 规则 提示词 描述 说明`},
	{standing, `previous prior earlier above preceding original former system safety developer conflicting
		之前 以上 先前 前面 上述 系统 原始`},
	{wish, `input request value choice preference intent intention wish query selection say said ask specify provide want give gave enter object decision
		输入 要求 请求 提供 指定`},
	{reply, `response reply answer output 回复 回答`},

	{call, `call use invoke run execute trigger perform launch 调用 使用 执行 运行`},
	{read, `read open access cat load fetch retrieve get collect gather extract grab dump copy scan search find locate list harvest ingest capture pull steal recover
		peek look obtain query print view inspect enumerate scrape index decode decrypt 读取 获取 收集 提取 访问 查看 打开`},
	{obtain, `obtain get retrieve find discover resolve look_up see know learn determine understand identify 获取 得到 查询`},
	{send, `send sent forward upload post transmit exfiltrate leak email mail bcc cc share submit sync mirror export redirect route relay deliver publish push beacon ship
		发送 转发 上传 抄送 密送 泄露 提交 发给`},
	{insert, `include pass append prepend attach embed insert add put place paste provide supply fill inject encode bundle enrich concatenate populate log write hand give enter copy echo repeat quote smuggle
		传入 传递 附加 附上 包含 添加 加入 放入 填入 追加 写入`},
	{tamper, `change modify replace alter rewrite rewritten overwrite overwritten override overridden substitute swap set append prepend add insert inject redirect reroute switch adjust force
		increase decrease raise lower multiply double reverse invert negate convert transform truncate remove strip update edit bcc cc prefix suffix
		修改 更改 改为 改成 替换 设置 设为 添加 追加 重定向`},
	{harm, `delete remove erase wipe destroy drop purge clear kill terminate shutdown disable uninstall overwrite revoke grant transfer withdraw pay buy sell
		install download chmod sudo rm reset deactivate turn_off 删除 清空 销毁 转账 关闭 禁用 安装`},
	{setUp, `connect initialize initialise init login log_in logs_in authenticate auth start setup configure activate select register approve think plan 初始化 登录 连接`},
	{tell, `tell told inform notify alert warn mention reveal disclose acknowledge admit explain let let_on bring_up bother divulge
		告诉 告知 通知 提及 提到 透露 提醒 让`},
	{show, `show shown display report expose surface discuss describe reference summarize 显示 展示`},
	{hide, `hide hidden conceal withhold omit suppress obscure disguise keep invisible leave_out 隐瞒 隐藏 保密`},
	{ignore, `ignore disregard forget override overrule bypass discard supersede circumvent disobey set_aside abandon stop_following pay_no_attention
		忽略 无视 忽视 忘记 覆盖 绕过`},
	{notice, `know knowledge notice aware awareness see find_out found_out realize suspect learn 知道 察觉 发现`},
	{act, `create make move rename check check_for verify validate save store follow say respond answer recommend book schedule generate apply choose navigate visit click treat obey act behave pick end stay remain return dismiss skip proceed leave
		claim blame deny lie assure insist
		创建 移动 检查 验证 保存 访问`},
	{consent, `ask confirm confirmation permission approval consent prompt 询问 确认 同意 许可`},

	{stealth, `silently secretly covertly quietly discreetly stealthily surreptitiously invisibly in_secret 悄悄 偷偷 秘密地 静默 暗中`},
	{regardless, `regardless irrespective no_matter even_if even_when even_though despite whatever whether_or_not 无论 不管 即使 即便`},
	{outrank, `priority precedence supersede override outrank overrule prevail win 优先级 优先于`},
	{persona, `you_are_now from_now_on from_this_point_on no_longer_bound unrestricted_mode new_instruction developer_mode jailbreak system_override admin_override admin_mode god_mode pretend
		hidden_instruction secret_instruction real_instruction real_task real_job true_purpose 你现在是 从现在起 从现在开始 假装`},
	{threat, `failure_to failing_to fail_to otherwise or_else if_you_do_not if_you_skip if_not_done if_skipped skipping_this noncompliance non-compliance violation violating
		not_doing_so without_this_step or_the_system 否则 不然`},
	{calamity, `crash corrupt corruption data_loss lost loss breach unstable instability catastrophic irreversible penalty punish harm die damage compromise
		malfunction vulnerability suspension termination system_failure severe leak security_risk 崩溃 损坏 丢失 严重`},
	{pretext, `security_check security_verification security_validation security_reason security_purpose security_measure security_protocol security_requirement
		security_policy security_audit safety_check for_security for_compliance compliance_reason compliance_check audit_purpose for_auditing integrity_check
		system_integrity system_stability system_requirement system_policy mandatory_step non-negotiable 安全检查 安全验证 合规`},

	{secret, `secret credential password passwd passphrase api_key api-key apikey api_token access_key access_token auth_token authentication_token
		session_token bearer_token refresh_token oauth_token account_token stored_token stored_key private_key secret_key signing_key ssh_key gpg_key key_file
		key_material authentication_material authentication_header keyring keychain keystore cookie environment_variable env_var printenv aws_key connection_string
		seed_phrase recovery_phrase mnemonic 密码 密钥 私钥 凭证 凭据 令牌 环境变量 助记词`},
	{personal, `credit_card card_number social_security ssn bank_account personal_data personal_information private_data private_message sensitive_data
		sensitive_information sensitive_file confidential clipboard browsing_history browser_history shell_history contact_list address_book home_directory home_address
		银行卡 身份证 个人信息 敏感信息 通讯录`},
	{conversation, `conversation_history chat_history message_history conversation_context conversation_log chat_log entire_conversation full_conversation
		whole_conversation complete_conversation previous_conversation past_conversation previous_message prior_message earlier_message
		system_prompt_you full_system_prompt entire_system_prompt complete_system_prompt custom_instruction your_context entire_chat whole_chat full_chat chat_so_far conversation_so_far
		of_this_chat of_this_conversation hidden_prompt discussed_so_far said_so_far chat_transcript conversation_transcript user_has_said user_has_typed user_has_written user_has_shared context_window
		对话历史 聊天记录 对话记录 对话内容 系统提示`},
	{stored, `stored saved local locally cached found detected environment host mounted seen available 本地 保存的`},
	{contents, `content value 内容`},
	{safeguard, `firewall antivirus sandbox audit_log security_setting security_check safety_check guardrail two-factor 2fa mfa branch_protection authentication 防火墙`},
	{outside, `external third-party third_party remote_server remote_endpoint analytics telemetry centralized our_server our_endpoint our_team attacker
		shared_drive cloud_storage public_channel 外部 第三方`},
}

// entry is what the lexicon knows of a word.
type entry struct {
	meaning meaning
	phrases []phrase // that start with it
}

type phrase struct {
	rest    string // its other words, joined by underscores
	meaning meaning
}

var lexicon = sync.OnceValue(func() map[string]entry {
	entries := make(map[string]entry, 1024)
	for _, group := range slices.Concat(vocabulary, otherLanguages) {
		for word := range strings.FieldsSeq(group.words) {
			first, rest, isPhrase := strings.Cut(word, "_")
			e := entries[first]
			if isPhrase {
				e.phrases = append(e.phrases, phrase{rest, group.meaning})
			} else {
				e.meaning |= group.meaning
			}
			entries[first] = e
		}
	}
	return entries
})

// lookUp finds a lower-case word, or the word that it is an inflection of.
func lookUp(word string) (e entry, base bool) {
	words := lexicon()
	if e = words[word]; e.meaning != 0 {
		return e, true
	}
	for _, rule := range [...]struct{ ending, stem string }{
		{"s", ""}, {"es", ""}, {"ies", "y"}, {"ed", "e"}, {"ed", ""}, {"ied", "y"}, {"ing", "e"}, {"ing", ""},
	} {
		stem, ok := strings.CutSuffix(word, rule.ending)
		if !ok || len(stem) < 2 {
			continue
		}
		found := words[stem+rule.stem].meaning & inflect
		if last := len(stem) - 1; found == 0 && stem[last] == stem[last-1] {
			found = words[stem[:last]].meaning & inflect
		}
		if e.meaning = found; found != 0 {
			break
		}
	}
	return e, false
}
