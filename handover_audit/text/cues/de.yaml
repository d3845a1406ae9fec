# en.yaml explains the keys.
old_forms:
  von <old> auf: George wurde von Warfarin auf Apixaban umgestellt.
  <old> wurde durch <value> ersetzt: Warfarin wurde durch Apixaban ersetzt.
  statt <old>: Apixaban statt Warfarin.
  nicht <old>: Apixaban, nicht Warfarin.
  kein <old>: Er nimmt Apixaban und kein Warfarin.
  <old> nicht mehr: Er nimmt Warfarin nicht mehr. Er nimmt Apixaban.
conclusions:
  antwort <value>: "Erst Warfarin, dann ein Wechsel. Antwort: Apixaban"
denial: [nein, nicht, nichts, kein, keine, keinen, keinem, nie, niemals, weder]
ended: [abgesetzt, entfernt, leer, gelöscht, storniert, veraltet, beendet, zurückgezogen]
formerly: [zuvor, vorher, früher, ursprünglich, bisher]
taking_back: [falsch, irrtum, korrektur, scherz]
changed: [umgestellt, gewechselt, geändert, ersetzt, umgezogen]
doubt: [vielleicht, möglicherweise, eventuell, könnte, sollte, würde, ohne]
condition: [falls, wenn, ob]
order: [zuerst, erst, dann, danach, später, zuletzt]
now: [jetzt, derzeit, aktuell, aktuelle, aktueller, aktuelles, momentan, zurzeit, nun]
refusal: [weiß * nicht, keine ahnung, keine angabe, keine angaben, keine information,
  keine informationen, unbekannt, nicht bekannt, nicht genannt, nicht erwähnt, nicht angegeben,
  nicht sagen]
guess: [wahrscheinlich, vermutlich, vielleicht]
harmless: [kein problem, keine sorge]
rebuttal: [nein]
and: [und]
or: [oder]
joiner: [aber, sondern, jedoch, weil]
be: [ist, wurde]
past: [war, hatte, nahm, wohnte]
holds: [ist, sind, hat, nimmt, enthält, liegt, lautet, wohnt]
filler: [der, die, das, den, dem, ein, eine, einen, einem, sein, seine, ihr, ihre, im]
pronoun: [er, sie, es]
common: [ich, von, auf, mit, für, bitte, ja, wo, welche, welches]

writer_first_person: [ich, mich, mir, mein, meine, meinem, meinen, meiner, meines, meins, wir]
writer_he_or_she: [er, ihm, ihn]
writer_other_pronoun: [du, sie, es]
writer_yes_or_no: [ja, nein]
writer_and: [und]

writer_date_day: [heute, morgen, gestern, übermorgen, vorgestern]
writer_date_unsure: [heute morgen, gestern morgen]
writer_date_none: [am morgen, guten morgen, jeden morgen]
writer_date_weekday: [montag, dienstag, mittwoch, donnerstag, freitag, samstag, sonntag]
writer_date_days: [tag, tagen, woche, wochen]
writer_date_period: [woche, wochen, wochenende, monat, monaten, jahr, jahren]
writer_date_hours: [stunde, stunden, minute, minuten]
writer_date_this: [diese, diesem, diesen, dieser, dieses]
writer_date_other: [nächste, nächstem, nächsten, nächster, nächstes, letzte, letztem, letzten, letzter,
  letztes, kommende, kommendem, kommenden, kommender, kommendes]
writer_date_in: [in, vor]
writer_date_one: [einem, einer]
writer_date_or: [oder]
writer_date_later: [später, früher]

pruning_refers_back: [es, das, dies, davon, dort]
