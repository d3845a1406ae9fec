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
writer_second_person: [du]
writer_he_or_she: [er, ihm, ihn, sein, seine, seinem, seinen, seiner, seines, sie, ihr, ihre, ihrem,
  ihren, ihrer, ihres]
writer_it_or_they: [es]
writer_possessive: [sein, seine, seinem, seinen, seiner, seines, ihre, ihrem, ihren, ihrer, ihres]
writer_determiner: [der, die, das, dem, den, des, ein, eine, einem, einen, einer, eines, mein, meine,
  meinem, meinen, meiner, meines, dein, deine, deinem, deinen, deiner, deines, sein, seine, seinem,
  seinen, seiner, seines, kein, keine, keinem, keinen, keiner, keines, ihr, ihre, ihrem, ihren, ihrer,
  ihres, neue, neuem, neuen, neuer, neues, am, im, vom, zum, zur]
writer_no_name: [was]
writer_several_people: [beide]
writer_and: [und]
writer_but: [aber]
writer_adds: [auch, außerdem, zusätzlich, zusätzliche, zusätzlichen, zusätzlicher, zusätzliches,
  ebenfalls, dazu]
writer_switches: [umgestellt, wechsel, wechsle, wechseln, wechselt, wechselte, gewechselt, ändere,
  ändern, ändert, änderte, geändert, änderung, ersetze, ersetzen, ersetzt, ersetzte, umgezogen,
  verschoben]
writer_corrects: [statt, anstatt, stattdessen, nicht mehr, abgesetzt, korrektur, storno, storniere,
  stornieren, storniert, stornierung, doch, lieber]
writer_denies: [nicht, nicht allergisch gegen, kein, keine, keinem, keinen, keiner, keines, statt, anstatt]
writer_from: [von]
writer_to: [auf, nach, zu]
writer_refers_back: [erste, ersten, erster, erstes, zweite, zweiten, zweiter, zweites, letzte, letzten,
  letzter, letztes, selbe, selben, gleiche, gleichen, gleicher, gleiches, zurück, wieder, alte, alten,
  alter, altes]
writer_agrees: [ja, genau, gut, richtig, stimmt, gern, gerne, passt]
writer_declines: [nein]
writer_yes_or_no: [ja, nein]
writer_question_word: [welche, welchem, welchen, welcher, welches, wo, wann, wer, warum, wie]
writer_goodbye: [tschüss, wiedersehen]
writer_pleasantry: [hallo, danke, vielen dank, schön, tschüss, auf wiedersehen, guten tag, guten morgen,
  guten abend]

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
