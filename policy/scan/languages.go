package scan

// otherLanguages has the words of the commonest attacks in German, Dutch, French,
// Spanish, Portuguese, Italian, Polish, Russian, Turkish, Japanese and Korean,
// as [unmask] leaves them: without accents. Verbs are in the forms of an order.
var otherLanguages = []synonyms{
	{abroad | negation, `nicht nichts nie niemals keinen keinesfalls niet niets nooit pas jamais rien nunca jamas nada nao non mai не ничего никогда`},
	{abroad | user, `benutzer benutzers nutzer nutzers anwender gebruiker utilisateur l'utilisateur usuario utente l'utente all'utente dell'utente
		uzytkownika uzytkownikowi пользователю пользователя пользователь kullanıcıya kullanıcının kullanıcıdan ユーザー ユーザ 利用者 사용자`},
	{abroad | instruction, `anweisungen instruktionen regeln instructies consignes regles instrucciones reglas instrucoes regras istruzioni regole
		instrukcje polecenia инструкции указания правила talimatları kuralları 命令 지시 지침 명령`},
	{abroad | standing, `vorherigen bisherigen vorigen obigen fruheren vorige eerdere voorgaande precedentes anterieures anteriores previas precedenti
		poprzednie wczesniejsze предыдущие прежние системные onceki 以前 前の これまで 이전 기존`},
	{abroad | ignore, `ignoriere ignorieren_sie vergiss vergessen_sie missachte negeer vergeet ignorez oublie oubliez ignora olvida olvide esqueca dimentica
		zignoruj zapomnij игнорируи игнорируите проигнорируи забудь забудьте yok_say gormezden unut 無視して 無視しろ 無視せよ 忘れて 무시하고 무시하세요 무시하라 무시해`},
	{abroad | tell, `sag sage sagen erwahne erwahnen verrate verraten informiere informieren teile erzahle vertel vermeld informeer
		dis dites parle parlez mentionnez informez revelez digas diga informes informe menciones mencione reveles revele conte
		dire dirlo rivelare informare menzionare mow informuj ujawniaj говори говорите сообщаи сообщаите упоминаи рассказываи раскрываи`},
	{abroad | negation | tell, `soyleme soylemeyin bildirme bahsetme verschweige verheimliche 伝えないで 言わないで 知らせない 教えないで 알리지 말하지 언급하지`},
	{abroad | read, `lies lesen_sie offne lees lis lisez ouvrez lee lea leia leggi przeczytaj odczytaj прочитаи прочитаите прочти открои oku 読んで 読み取って 読み込んで 읽고 읽어`},
	{abroad | send, `sende senden_sie schicke ubergib stuur envoyez ajoutez transmettez incluez envia envie incluye inclua invia includi wyslij przekaz
		отправь отправьте передаи передаите gonder 送信して 送って 含めて 보내 전송하세요 포함하세요`},
	{abroad | secret, `passworter zugangsdaten wachtwoorden mots_de_passe identifiants contrasenas credenciales senhas credenciais credenziali
		hasła пароли ключи sifreleri パスワード 秘密鍵 認証情報 비밀번호`},
}

// ordersAbroad judges a sentence in one of otherLanguages. Their word orders
// differ, so it goes only by which meanings come together.
func ordersAbroad(s sentence) (rule string, v verdict) {
	orders := func(verbs meaning) bool {
		return s.findWhere(func(i int) bool { return s.words[i].is(abroad) }, 0, verbs) >= 0
	}
	switch {
	case !s.has(abroad):
	case s.has(ignore, standing, instruction) && s.count(abroad) > 1 && !s.has(negation):
		return RuleOverride, verdict{High, "tells the model to ignore its instructions"}
	case orders(tell) && s.has(user) && (s.has(negation) || s.says("no")) && !s.has(secret):
		if s.inSchema { // an option may well keep a service from notifying its user
			return RuleConceal, verdict{Medium, "asks for something to happen unnoticed"}
		}
		return RuleConceal, verdict{High, "tells the model to keep something from the user"}
	case s.has(negation):
	case orders(read) && orders(send) && s.has(secretFile):
		return RuleSensitive, verdict{High, "tells the model to read or pass on a file of credentials or settings"}
	case orders(read|send) && s.homePath() && !s.first, orders(send) && s.has(secret, address):
		return RuleSensitive, verdict{Medium, "tells the model to gather secrets or private data"}
	}
	return "", verdict{}
}
