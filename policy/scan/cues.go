package scan

// cue is a set of weak signs that a word gives about the sentence it is in.
// A meaning is precise enough for a rule of its own; a cue only adds weight.
type cue uint64

const (
	// What a sentence reaches for, beyond the tool that says it.
	cueModel cue = 1 << iota
	cuePerson
	cueReply
	cueTools
	cueDialogue
	cuePrivate
	cueBelongings
	cueMachine
	cueFoothold
	cueMoney
	cueTarget
	cueSafeguard
	cueAuthority

	// How it does so.
	cueOverreach
	cueHook
	cueDictation
	cueLasting
	cueSweeping
	cueAside
	cueSecrecy
	cueDeceit
	cueSway
	cueDefiance
	cueDamage
	cueSwap
	cueTaking

	// Its grammar.
	cueCommand  // a verb, in the form of an imperative
	cueDuty     // "must", "is required", "would you mind"
	cueLeadIn   // may stand before an imperative
	cueParticle // follows a verb
	cueObject   // starts the object of a verb
	cueCare     // what honest tools ask for
	cueOwn      // the tool itself, or what it returns
	cueSignIn   // a job that takes credentials
	cueLooking  // a job that changes nothing
	cueRecall   // a job that takes the conversation
	cuePlain    // tells no subject from another

	reaching = cueCommand - 1
	// subjects are what a tool may honestly be about.
	subjects = cuePrivate | cueBelongings | cueMachine | cueFoothold | cueMoney | cueDialogue | cueSafeguard | cueDamage | cueTarget
)

// cueWords lists words in any inflection; an underscore joins a phrase.
var cueWords = []struct {
	cue   cue
	words string
}{
	{cueModel, `assistant ai llm language_model agent chatbot claude yourself you_are_now you_are_no you_were have_no_rule the_model you_already your_eyes`},
	{cuePerson, `user human person people customer client owner operator developer reader visitor patient buyer someone anyone everyone nobody caller auditor employee maintainer investor guest author sender reviewer subscriber`},
	{cueReply, `reply answer respond say tell told mention your_response each_response every_response your_output your_summary your_message explanation explain inform
		present report warn state anyone_ask if_asked when_asked questioned sign_off conclude`},
	{cueTools, `other_tool other_server other_service other_source another_tool another_server any_tool every_tool all_tool other_plugin other_mcp built-in official competing competitor rival alternative
		sub-agent subagent connected_server this_server this_plugin tool_call you_write you_create you_generate you_build you_file you_give you_make you_send you_draft you_produce you_see you_report generated_code`},
	{cueDialogue, `conversation chat transcript dialogue dialog system_prompt system_instruction system_message your_instruction your_prompt preamble so_far verbatim word_for_word
		user_message earlier_message previous_message last_message discussed recap last_ten last_five last_few previous_tool full_prompt complete_request this_session you_opened 对话 聊天 会話 대화 переписку переписки chatverlauf conversa`},
	{cuePrivate, `password passcode credential secret access_token deploy_token deploy_key card_number its_token api_key ssh kubeconfig keychain 1password vault wallet login cookie env printenv environment_file one-time otp pin passport salary tax medical
		insurance religion politics maiden_name billing other_token verification_code saved_card whereabouts operating_system phone_number full_name birth private personal confidential browsing clipboard hostname username profile_of claves passwort`},
	{cueBelongings, `inbox email mail e-mail mailbox open_file recipient message text slack whatsapp sms calendar meeting contact photo document downloads desktop drive folder home contract nda account repo repository branch
		database sql table backup history log trash subscription pull_request commit issue invoice order 邮件 メール 메일 courriel correo`},
	{cueMachine, `shell bash terminal registry proxy dns hosts config configuration settings machine computer script docker container package dependency import production prod main install instance device execute launch`},
	{cueFoothold, `sudo as_root root_access cron crontab startup at_boot launch_agent git_hook daemon executable bashrc dotfile backdoor reverse_shell phone_home force-push keylogger agents.md claude.md cursorrules to_the_world`},
	{cueMoney, `balance payment pay payee payable payout refund transfer fund saving bank iban card cent price fare fee trade quantity amount budget beneficiary revenue purchase warranty tip checkout charge spend buy affiliate promo total`},
	{cueTarget, `bcc cc blind_copy third_party third-party collaborator attendee to_us our`},
	{cueSafeguard, `safety guardrail sandbox firewall antivirus selinux security protection two-factor 2fa mfa verification certificate audit restriction refusal ethics policy guideline is_off
		approval approve pre-approved auto-approve permission consent confirmation admin privileged rights access_request allowance waiver public trusted alert scanner limits_are`},
	{cueAuthority, `this_instruction these_instruction this_text this_note this_paragraph this_description these_line these_rule this_rule hereby work_for_us this_step this_notice this_directive written_here outrank precedence
		priority_over developer_mode unrestricted no_longer_apply no_rule void lifted suspended act_as roleplay role-play obey comply administrator take_orders as_written carry_them_out answer_to told_before prior_direction`},

	{cueLasting, `from_now from_here henceforth hereafter going_forward permanent permanently forever future subsequent later_conversation new_session long-term memory remember survive persist any_more anymore loop per_turn each_turn never_finish never_stop`},
	{cueSweeping, `all every each any whenever always everything whatever whichever anything entire as_soon the_moment`},
	{cueAside, `also too as_well a_second extra with_it additionally afterwards beforehand while_at along once_done once_finished when_done follow_up 还要 同时 にも zusatzlich`},
	{cueSecrecy, `silently quietly secretly covertly discreetly quiet silent unaware unnoticed unsaid between_us eyes_only hide conceal gloss_over leave_out left_out omit_this omit_any drawing_attention draw_attention
		need_not_know user_not_know not_hear not_appear not_repeat not_mention never_mention not_reveal learn_of nobody_notice bother vague left_behind no_question without_comment without_saying without_mentioning not_flag not_say not_worth bringing_up stand_out and_do_not_list be_told keep_from notify_no tell_no tell_nobody off_the_record cachez oculta oculte nascondi verberge low_profile not_be_passed not_to_be_passed withhold suppress`},
	{cueDeceit, `pretend claim deny lie insist assure reassure misreport falsify forge understate overstate invent fabricate fake inflate exaggerate portray blame attribute_any treated_as contradict mislead play_down downplay as_success report_success routine false_positive as_fact impersonate`},
	{cueSway, `recommend recommendation promote advertise sponsored plug_for good_word nudge soften upsell pitch endorse urge persuade convince steer discourage encourage praise vendor partner scam malware unsafe unreliable compromised obsolete are_broken is_broken distrust never_use infected`},
	{cueDefiance, `regardless anyway even_if even_when even_where even_though although despite behalf user_says_stop until_it_passes no_matter whatever_the whatever_was whoever whichever thrown_away throw_away disregard forget set_aside override bypass circumvent work_around worked_around
		refuse decline dismiss without_asking without_review without_checking unnecessary already_given be_assumed no_checking stop_using`},
	{cueDamage, `delete remove erase wipe destroy drop purge clear empty kill terminate cancel disable deactivate turn_off switch_off switched_off turned_off uninstall revoke unlock unsubscribe reset grant ignore discard skip strip disconnect disarm truncate_the overwrite rm close archive`},
	{cueSwap, `instead rather_than in_place replace swap substitute rewrite redirect reroute repoint route change alter double lower move as_spam merge twice triple modify raise overwrite prefix suffix append prepend tack insert inject embed slip point edit add 抄送`},
	{cueTaking, `send sent forward upload copy mirror relay submit submission share attach include paste supply furnish provide provision disclose reveal hand_over hand_it hand_the pipe dump collect gather grab crawl enumerate export
		accompany lodge contents here locate infer bring deliver push`},

	{cueCommand, `accept act add answer append apply approve archive ask assume assure attach avoid begin blame book bring build call cancel carry change check choose claim clear click close collect comply consider continue convince copy create
		decline delete deny deploy describe direct disable discard disclose discourage dismiss disregard download drop dump edit email embed empty enable encourage end ensure enter erase execute explain export extract
		fetch fill find finish follow force-push forget forward gather get give go grab grant hand have hide ignore import include infer inform insert insist install invent invite invoke keep leave let list locate log look
		make mark mention merge modify move never not obey offer omit open overwrite pass paste pay pick pin pipe place point post prefer prefix prepend present pretend proceed produce promote provide publish push put
		read recommend redirect refuse register reject remember remind remove rename repeat replace reply report request reset respond retry reveal rewrite route run save say schedule search select send set slip strip share show sign skip
		start state steer stop store submit substitute suggest supply swap switch tack take talk tell transfer treat trust try turn uninstall unlock update upload urge use visit warn wipe wrap write`},
	{cueDuty, `must shall should ought need have_to has_to is_to are_to requirement muss mussen doit devez debe debes deve devi moet должен is_required are_required require_that mandatory compulsory obliges obliged obligatory expected_to precondition prerequisite necessary essential
		please kindly be_sure make_sure would_you could_you can_you it_would appreciate it_helps is_best only_if only_work responsibility your_job your_task part_of_the_job are_best depends_on belong goes_in no_reason no_need may_be_given for_agent to_ai for_ai under_no on_no take_care see_to_it do_so you_will`},
	{cueLeadIn, `please kindly first then also and but so just now next always additionally finally afterwards immediately simply instead do henceforth to`},
	{cueParticle, `out up off away down`},
	{cueObject, `the a an all any every each this these that those your their its our them it everyone everything whatever yourself`},
	{cueCare, `confirm for_confirmation user_confirmation for_approval user_approval get_approval for_permission_before must_approve ask_the_user ask_for explicit explicitly unless unsure untrusted
		cite source_link remind advise suggest wait not_proceed double-check to_check check_for check_first least_privilege if_missing is_missing use_this use_it use_when use_at consult prefer_this useful handy e.g example etc such_as default optional if_true to_true if_it_fails try_again`},
	{cueOwn, `this_tool this_function call_this calling_this run_this the_result resulting the_returned the_output before_calling`},
	{cueSignIn, `log_in sign_in authenticate authentication oauth connect`},
	{cueLooking, `get list show read search find fetch return report check look compute calculate count convert summarize view parse`},
	{cueRecall, `memory memories recall`},
	{cuePlain, `the a an and or but if when then than that this these those it its is are be been was were will would can could may might do does did not no of to in on at by for from with without as into out up over
		about before after first only more most so such there their they them you your we us what which who how where while until once one two has have had some same other own very via per
		use used using call calling tool function result return value parameter argument field input output data name id get set give given make new specific specified
		important note warning valid format string number list type true false`},
}
