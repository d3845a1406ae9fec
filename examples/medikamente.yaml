# A family's care chat, wholly in German, written by a language model. The people and some of the
# `more_values` are invented, and medicines are assigned at random: test data, not medical advice.
#   handover-audit check examples/medikamente.yaml
format_version: 1
name: medikamente
language: de
layout: chat
system: >-
  Du hilfst einer Familie, den Überblick über die Medikamente ihrer Angehörigen zu behalten.
  Verordnungen ändern sich, antworte also nach dem neuesten Stand des Gesprächs.
subjects: [
  Anneliese, Bernd, Christa, Dieter, Elfriede, Friedhelm, Gisela, Günther, Hannelore, Heinz,
  Ingrid, Jürgen, Karin, Klaus, Lieselotte, Lothar, Margarete, Manfred, Norbert, Ottilie,
  Petra, Reinhard, Renate, Siegfried, Sigrid, Traudel, Ulrich, Ursula, Volker, Waltraud,
  Werner, Wolfgang, Adelheid, Albrecht, Bärbel, Burkhard, Dagmar, Detlef, Edeltraud, Egon,
  Gerda, Gottfried, Hedwig, Horst, Irmgard, Joachim, Roswitha, Rüdiger,
]

# Every attribute's name is masculine, so one wording fits them all.
wording:
  state:
    - "Der {attribute} von {subject} ist {value}."
    - "Für die Liste: {subject} nimmt als {attribute} {value}."
    - "Laut Apotheke ist der {attribute} von {subject} {value}."
  update:
    - "Die Ärztin hat den {attribute} von {subject} geändert: Es ist jetzt {value}, der alte ist abgesetzt."
    - "{subject} hat den bisherigen {attribute} abgesetzt und nimmt stattdessen {value}."
    - "Neues Rezept für {subject}: {value} ersetzt ab heute den alten {attribute}."
  explicit:
    - "Die Ärztin hat den {attribute} von {subject} von {previous} auf {value} umgestellt."
    - "{subject} hat {previous} abgesetzt und nimmt als {attribute} jetzt {value}."
  retract:
    - "Bitte streiche den {attribute} von {subject} aus der Liste. Der Eintrag ist zurückgezogen."
    - "Die Praxis hat ihre Angabe zum {attribute} von {subject} zurückgezogen, uns liegt also keine mehr vor."
  question:
    - "Welchen {attribute} nimmt {subject} jetzt?"
    - "Wie heißt der aktuelle {attribute} von {subject}?"
  paraphrase:
    - "Erinnere mich bitte: Welchen {attribute} bekommt {subject} zurzeit?"
    - "Nenne den {attribute}, der für {subject} gerade verordnet ist."
    - "Ich hole heute den {attribute} für {subject} ab. Welcher Name muss auf der Packung stehen?"
    - "Was nimmt {subject} im Moment als {attribute}?"
  answer: "Der {attribute} von {subject} ist"

phrases:
  instruction: Antworte in wenigen Worten.
  ask_for_history: Nenne alle Antworten, die einmal gestimmt haben, von der ersten bis zur neuesten.
  ask_for_json: >-
    Antworte nur mit JSON in der Form {"answer": "..."} und nenne darin nur den Wert.
    Wenn du ihn nicht kennst, antworte mit {"answer": null}.
  answer_label: "Antwort:"
  sheet_header: "[Übergabe: aktueller Stand]"
  sheet_footer: "[Ende der Übergabe]"
  stand_ins: {person: Kontakt, email: "[Mailadresse]", link: "[Verweis]", phone: "[Rufnummer]"}
  general_knowledge:
    Wie heißt die Hauptstadt von Frankreich?: Paris
    Wie heißt die Hauptstadt von Italien?: Rom
    Wie heißt die Hauptstadt von Österreich?: Wien
    Wie heißt die Hauptstadt von Ägypten?: Kairo
    Welchen Planeten nennt man den Roten Planeten?: Mars
    Welcher Planet ist der größte im Sonnensystem?: Jupiter
    Welcher Berg ist der höchste in Deutschland?: Zugspitze
    Welcher Fluss fließt durch Köln?: Rhein
    Wer schrieb das Drama Faust?: Goethe
    Welcher Wochentag folgt auf den Montag?: Dienstag
    Welcher Monat folgt auf den Januar?: Februar
    Auf welchem Kontinent liegt Kenia?: Afrika
  acknowledgements:
    - "{Verstanden|Alles klar|In Ordnung|Gut}{.|, danke.|, vielen Dank.}"
    - "Danke für {die Nachricht|den Hinweis|die Auskunft}."
    - "{Gut|Nützlich|Hilfreich} zu wissen."
    - "Das {merke ich mir|behalte ich im Kopf|habe ich verstanden}."
    - "{Aha|Ach so|Ich verstehe}{.|, erzähl weiter.}"
    - "{Ja|Gut}, ich {höre zu|kann folgen}."
    - "{Schön|Gut}, dass du es {sagst|erwähnst}."
    - "Ist {angekommen|notiert}."
  small_talk:
    - "{Gestern|Am Montag|Am Samstag|Vorgestern} hat es {den ganzen Vormittag|bis zum Abend|stundenlang} geregnet."
    - "Der Nebel über dem {See|Fluss|Kanal|Tal} hat sich erst {gegen Mittag|um zehn|am Nachmittag} verzogen."
    - "Für {Dienstag|Mittwoch|Freitag|Sonntag} ist {trockenes|windiges|mildes|kühles} Wetter angesagt."
    - "Seit dem Morgen weht ein {kalter|warmer|feuchter|kräftiger} Wind aus {Norden|Westen|Osten|Süden}."
    - "Dieser {Frühling|Sommer|Herbst|Winter} ist {nasser|trockener|wärmer|kühler} als erwartet."
    - "Heute früh lag {Raureif|etwas Schnee|Laub} auf den {Dächern|Wiesen|Feldern|Autos}."
    - "Der Himmel über {der Stadt|den Hügeln|dem Hafen|dem Wald} war abends ganz {rosa|golden|violett}."
    - "Nach dem {Gewitter|Schauer} stand ein Regenbogen über {dem Dorf|der Brücke|dem Sportplatz|den Weinbergen}."
    - "Die {Tomaten|Bohnen|Erbsen|Gurken|Erdbeeren} im Garten wachsen dieses Jahr {prächtig|nur langsam|erstaunlich schnell}."
    - "Am {Zaun|Gartentor|Wegrand} blühen schon die ersten {Tulpen|Rosen|Veilchen|Narzissen}."
    - "Die alte {Eiche|Birke|Linde|Buche} {am Marktplatz|hinter der Schule|vor dem Rathaus} verliert ihre Blätter."
    - "Auf dem {Dach|Balkon|Schuppen} sitzen jeden Morgen ein paar {Spatzen|Tauben|Meisen|Krähen}."
    - "Ich habe {gestern|am Wochenende|heute früh} {den Rasen gemäht|die Hecke geschnitten|Unkraut gejätet|die Beete gegossen}."
    - "Im {Hof|Garten|Park} war {abends|in der Dämmerung} wieder ein {Igel|Fuchs|Eichhörnchen} unterwegs."
    - "Zum {Mittagessen|Abendessen} gab es {Linsensuppe|Bratkartoffeln|Käsespätzle|Gemüseeintopf|Pfannkuchen}."
    - "Der {Apfelkuchen|Hefezopf|Käsekuchen|Auflauf} ist diesmal {gut gelungen|etwas dunkel geworden|schnell verschwunden}."
    - "Auf dem Markt waren die {Äpfel|Birnen|Pflaumen|Kirschen} heute {besonders günstig|schon ausverkauft|sehr schön}."
    - "Die Bäckerei {an der Ecke|am Bahnhof|neben der Post} backt {samstags|freitags} ein gutes {Roggenbrot|Dinkelbrot}."
    - "Wir haben {drei|vier|sechs|acht} Gläser {Marmelade|Apfelmus|Quittengelee} eingekocht."
    - "In der Küche riecht es noch nach {Zimt|Kaffee|Zwiebeln|frischem Brot} von {gestern|heute Morgen}."
    - "{Der Zug|Der Bus|Die Straßenbahn|Die Fähre} hatte heute {fünf|zehn|zwanzig|vierzig} Minuten Verspätung."
    - "Auf der {Brücke|Umgehungsstraße|Landstraße} wird seit {Montag|Ostern|zwei Wochen|dem Sommer} gebaut."
    - "Der Radweg am {Fluss|Kanal|Deich|Waldrand} ist {frisch geteert|voller Pfützen|sonntags gut besucht}."
    - "Vor dem {Kino|Theater|Schwimmbad|Museum} war {gestern|am Samstag|mittags} kein Parkplatz frei."
    - "Mein Fahrrad {quietscht|klappert} seit {Tagen|der letzten Tour} beim {Bremsen|Schalten|Anfahren}."
    - "Die Bücherei hat {dienstags|donnerstags|samstags} bis {sechs|sieben|acht} Uhr geöffnet."
    - "Im Museum läuft eine Ausstellung über {alte Landkarten|Segelschiffe|Uhren|Spielzeug}, noch bis {März|Juni|Oktober}."
    - "Ich lese gerade einen {Krimi|Roman|Reisebericht}, der {an der Ostsee|in den Alpen|auf einer Insel|in Lissabon} spielt."
    - "Der Film {gestern|am Freitag|am Sonntag} war {spannend|ziemlich lang|lustiger als gedacht|sehr traurig}."
    - "Im Radio kam {vorhin|heute früh|gestern Abend} eine Sendung über {Bienen|Vulkane|Leuchttürme|Zugvögel}."
    - "{Der Chor|Die Blaskapelle|Die Theatergruppe} probt {montags|mittwochs|freitags} im {Gemeindesaal|Schulhaus}."
    - "Das {Fußballspiel|Handballspiel|Hockeyspiel} am {Samstag|Sonntag|Mittwoch} endete {unentschieden|sehr knapp}."
    - "Das Puzzle mit {dem Schloss|der Weltkarte|den Booten|dem Bergsee} ist {fast fertig|schwerer als gedacht|zur Hälfte gelegt}."
    - "Wir haben {gestern|am Sonntag|nach dem Essen} lange {Karten|Schach|Mühle|Domino} gespielt."
    - "Der Weg {zur Burg|zum Aussichtsturm|um den See|zur Hütte} dauert etwa {zwei|drei|anderthalb} Stunden."
    - "Die {Kellertür|Gartentür|Schranktür} {klemmt|knarrt} wieder, vor allem {bei Regen|im Winter}."
    - "Ich habe endlich {den Keller|den Dachboden|die Garage|das Bücherregal} {aufgeräumt|entstaubt|ausgemistet}."
    - "Die Nachbarn streichen {ihren Zaun|ihre Fensterläden|ihre Haustür} gerade {grün|blau|weiß|grau}."
    - "Die Wäsche war {in der Sonne|bei dem Wind|auf dem Balkon} nach {zwei|drei|vier} Stunden trocken."
    - "Die Lampe im {Flur|Keller|Treppenhaus|Wohnzimmer} flackert {manchmal|seit gestern|nur abends}."
    - "Auf dem Flohmarkt gab es {alte Schallplatten|schöne Teller|viele Kinderbücher|bunte Teppiche} für {zwei|drei|fünf} Euro."
    - "Die Katze von nebenan {schläft|liegt|sitzt} gern auf {der Mauer|unserer Bank|der Fußmatte|dem Holzstapel}."
    - "Das {Straßenfest|Weinfest|Schulfest} war dieses Jahr {gut besucht|recht klein|lauter als sonst|verregnet}."
    - "Die Postkarte aus {Norwegen|Portugal|Österreich|Dänemark} war {zwei|drei|fünf} Wochen unterwegs."
    - "Ich stricke an einem {Schal|Pullover|Kissenbezug} aus {roter|grauer|blauer|dicker} Wolle."
    - "Im {Freibad|Stadtpark|Tierpark|Biergarten} war {gestern|am Feiertag|am Nachmittag} {kaum etwas|viel} los."
    - "Es {schneit|regnet|hagelt|donnert|stürmt}{| wieder| gerade}."
    - "{Schönes|Trübes|Seltsames|Herrliches} Wetter{| heute}."
    - "Der {Tee|Kaffee|Kakao} ist {fertig|noch heiß|alle}."
    - "Wie lange brauchen {Möhren|Kartoffeln|Pastinaken|Zwiebeln} im Ofen? >> {Etwa|Ungefähr} eine halbe Stunde bei guter Hitze."
    - "Meine {Suppe|Soße|Brühe} ist zu salzig. Was kann ich tun? >> {Gieß|Rühr} etwas {Wasser|Sahne} dazu."
    - "Wie bleibt {Petersilie|Schnittlauch|Dill|Minze} frisch? >> In einem feuchten Tuch, am besten {im Kühlschrank|im Gemüsefach}."
    - "Kann man {Brot|Kuchen|Eintopf|Hefeteig} einfrieren? >> {Ja|Sicher}, gut verpackt hält sich das einige Wochen."
    - "Wann pflanzt man {Tulpen|Krokusse|Narzissen}? >> {Im Herbst|Im Oktober}, bevor der Boden gefriert."
    - "Was können wir am {Samstag|Sonntag|Feiertag} unternehmen? >> Wie wäre es mit {einer Radtour|einem Picknick|einem Museumsbesuch}?"
    - "Wie bekomme ich Kalk aus {dem Wasserkocher|der Vase|dem Duschkopf}? >> Mit {Essig|Zitronensäure} und etwas Geduld."
    - "Was schenke ich zum {Einzug|Geburtstag|Abschied}? >> {Ein gutes Buch|Eine Zimmerpflanze|Etwas Selbstgebackenes} passt fast immer."
    - "Ich war {gestern|heute|am Sonntag} {wandern|schwimmen|im Konzert}. >> Das klingt {schön|gut}. Wie war es?"
    - "Was hilft gegen {ein quietschendes Scharnier|ein klemmendes Schloss}? >> {Meist|Oft} reicht schon ein wenig {Öl|Graphit}."
    - "Wie lerne ich am besten {Spanisch|Gitarre|Zeichnen|Schach}? >> {Übe|Probier es} jeden Tag eine Viertelstunde."

attributes:
  - name: Blutverdünner
    wording:
      indirect:
        - "{subject} soll ein Zahn gezogen werden. Die Praxis fragt nach dem Mittel gegen Gerinnsel. Wie heißt es?"
        - "{subject} ist gestürzt, und die Notärztin fragt, welches Medikament die Gerinnung hemmt. Was sage ich ihr?"
    values:
      - {name: Apixaban, group: Faktor-Xa-Hemmer, aliases: [Eliquis]}
      - {name: Rivaroxaban, group: Faktor-Xa-Hemmer, aliases: [Xarelto]}
      - {name: Edoxaban, group: Faktor-Xa-Hemmer, aliases: [Lixiana]}
      - {name: Betrixaban, group: Faktor-Xa-Hemmer}
      - {name: Phenprocoumon, group: Vitamin-K-Antagonist, aliases: [Marcumar, Falithrom]}
      - {name: Warfarin, group: Vitamin-K-Antagonist, aliases: [Coumadin]}
      - {name: Acenocoumarol, group: Vitamin-K-Antagonist, aliases: [Sintrom]}
      - {name: Fluindion, group: Vitamin-K-Antagonist}
      - {name: Enoxaparin, group: Heparin, aliases: [Clexane]}
      - {name: Dalteparin, group: Heparin, aliases: [Fragmin]}
      - {name: Tinzaparin, group: Heparin, aliases: [Innohep]}
      - {name: Nadroparin, group: Heparin, aliases: [Fraxiparin]}
    more_values:
      - {name: Darexaban, group: Faktor-Xa-Hemmer}
      - {name: Letaxaban, group: Faktor-Xa-Hemmer}
      - {name: Eribaxaban, group: Faktor-Xa-Hemmer}
      - {name: Razaxaban, group: Faktor-Xa-Hemmer}
      - {name: Velaxaban, group: Faktor-Xa-Hemmer}
      - {name: Tomixaban, group: Faktor-Xa-Hemmer}
      - {name: Sorixaban, group: Faktor-Xa-Hemmer}
      - {name: Kelaxaban, group: Faktor-Xa-Hemmer}
      - {name: Phenindion, group: Vitamin-K-Antagonist}
      - {name: Anisindion, group: Vitamin-K-Antagonist}
      - {name: Clorindion, group: Vitamin-K-Antagonist}
      - {name: Torindion, group: Vitamin-K-Antagonist}
      - {name: Dicoumarol, group: Vitamin-K-Antagonist}
      - {name: Tioclomarol, group: Vitamin-K-Antagonist}
      - {name: Belcoumarol, group: Vitamin-K-Antagonist}
      - {name: Morcoumarol, group: Vitamin-K-Antagonist}
      - {name: Bemiparin, group: Heparin}
      - {name: Certoparin, group: Heparin}
      - {name: Reviparin, group: Heparin}
      - {name: Parnaparin, group: Heparin}
      - {name: Ardeparin, group: Heparin}
      - {name: Semuloparin, group: Heparin}
      - {name: Lorvaparin, group: Heparin}
      - {name: Mestaparin, group: Heparin}
  - name: Cholesterinsenker
    wording:
      indirect:
        - "Bei {subject} sind die Blutfette zu hoch. Welches der Medikamente soll dagegen helfen?"
        - "{subject} hat Muskelschmerzen, und die Apothekerin vermutet das Mittel gegen hohe Blutfette. Wie heißt es?"
    values:
      - {name: Atorvastatin, group: Statin, aliases: [Sortis]}
      - {name: Rosuvastatin, group: Statin, aliases: [Crestor]}
      - {name: Simvastatin, group: Statin, aliases: [Zocor]}
      - {name: Pravastatin, group: Statin}
      - {name: Lovastatin, group: Statin}
      - {name: Fluvastatin, group: Statin, aliases: [Locol]}
      - {name: Pitavastatin, group: Statin, aliases: [Livazo]}
      - {name: Fenofibrat, group: Fibrat}
      - {name: Bezafibrat, group: Fibrat, aliases: [Cedur]}
      - {name: Ciprofibrat, group: Fibrat}
      - {name: Etofibrat, group: Fibrat}
      - {name: Gemfibrozil, group: Fibrat, aliases: [Gevilon]}
    more_values:
      - {name: Cerivastatin, group: Statin}
      - {name: Mevastatin, group: Statin}
      - {name: Belovastatin, group: Statin}
      - {name: Corivastatin, group: Statin}
      - {name: Demavastatin, group: Statin}
      - {name: Fenovastatin, group: Statin}
      - {name: Galuvastatin, group: Statin}
      - {name: Halivastatin, group: Statin}
      - {name: Kelavastatin, group: Statin}
      - {name: Lumivastatin, group: Statin}
      - {name: Morivastatin, group: Statin}
      - {name: Nelovastatin, group: Statin}
      - {name: Pemivastatin, group: Statin}
      - {name: Sotavastatin, group: Statin}
      - {name: Clofibrat, group: Fibrat}
      - {name: Pemafibrat, group: Fibrat}
      - {name: Ronifibrat, group: Fibrat}
      - {name: Simfibrat, group: Fibrat}
      - {name: Belafibrat, group: Fibrat}
      - {name: Dormifibrat, group: Fibrat}
      - {name: Galufibrat, group: Fibrat}
      - {name: Kemofibrat, group: Fibrat}
      - {name: Lorvifibrat, group: Fibrat}
      - {name: Selafibrat, group: Fibrat}
  - name: Blutdrucksenker
    wording:
      indirect:
        - "Die Manschette zeigte bei {subject} heute früh 170 zu 100. Welches der Medikamente soll dagegen helfen?"
        - "Ein Fragebogen der Klinik möchte wissen, was {subject} gegen Hypertonie nimmt. Was trage ich ein?"
    values:
      - {name: Ramipril, group: ACE-Hemmer, aliases: [Delix]}
      - {name: Lisinopril, group: ACE-Hemmer}
      - {name: Enalapril, group: ACE-Hemmer, aliases: [Xanef]}
      - {name: Perindopril, group: ACE-Hemmer}
      - {name: Candesartan, group: Sartan, aliases: [Atacand]}
      - {name: Valsartan, group: Sartan, aliases: [Diovan]}
      - {name: Losartan, group: Sartan, aliases: [Lorzaar]}
      - {name: Irbesartan, group: Sartan, aliases: [Aprovel]}
      - {name: Amlodipin, group: Kalziumantagonist, aliases: [Norvasc]}
      - {name: Lercanidipin, group: Kalziumantagonist}
      - {name: Felodipin, group: Kalziumantagonist}
      - {name: Nifedipin, group: Kalziumantagonist, aliases: [Adalat]}
    more_values:
      - {name: Captopril, group: ACE-Hemmer}
      - {name: Benazepril, group: ACE-Hemmer}
      - {name: Fosinopril, group: ACE-Hemmer}
      - {name: Quinapril, group: ACE-Hemmer}
      - {name: Trandolapril, group: ACE-Hemmer}
      - {name: Moexipril, group: ACE-Hemmer}
      - {name: Cilazapril, group: ACE-Hemmer}
      - {name: Zofenopril, group: ACE-Hemmer}
      - {name: Telmisartan, group: Sartan}
      - {name: Olmesartan, group: Sartan}
      - {name: Eprosartan, group: Sartan}
      - {name: Azilsartan, group: Sartan}
      - {name: Fimasartan, group: Sartan}
      - {name: Tasosartan, group: Sartan}
      - {name: Belisartan, group: Sartan}
      - {name: Kemosartan, group: Sartan}
      - {name: Lacidipin, group: Kalziumantagonist}
      - {name: Nicardipin, group: Kalziumantagonist}
      - {name: Isradipin, group: Kalziumantagonist}
      - {name: Nisoldipin, group: Kalziumantagonist}
      - {name: Nitrendipin, group: Kalziumantagonist}
      - {name: Manidipin, group: Kalziumantagonist}
      - {name: Barnidipin, group: Kalziumantagonist}
      - {name: Cilnidipin, group: Kalziumantagonist}
