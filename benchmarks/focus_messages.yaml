# Model-written and model-labelled cases for benchmarks/focus.py. Nothing is tuned on these.
# A case is "turns => needed facts". Turns are set apart by " >> " and end with the user's.
# A needed fact is "subject: attribute", or "attribute" alone on a sheet with one subject.
nursery:
  attributes: [allergies, medication, group, pick-up person, nap time, comfort toy, home language, fee status]
  subjects:
    Noah: [cow's milk, salbutamol inhaler, Ladybirds, grandad Pete, "12:30", blue rabbit, English, paid]
    Aiyana: [sesame, insulin, Owls, mother Dee, "13:00", wool blanket, Navajo, two months overdue]
    Mateo Ruiz: [ibuprofen, melatonin, Owls, aunt Clara, "12:00", toy tractor, Spanish, paid]
    Zofia: [wasp stings, adrenaline pen, Foxes, father Jan, no nap, rag doll, Polish, subsidised]
  follow-up:
    - "Mateo has a temperature. >> How high? >> 38.9. What can we give him? => Mateo Ruiz: allergies; Mateo Ruiz: medication"
    - "Which group is Zofia in? >> Foxes. >> Who is coming for her today? => Zofia: pick-up person"
    - "When does Noah nap? >> 12:30. >> How about Aiyana? => Aiyana: nap time"
    - "Aiyana will not stop crying. >> Poor thing. >> I have tried a story. >> And? >> No luck. What usually calms her? => Aiyana: comfort toy"
    - "Whose is the toy tractor? >> Mateo's. >> Will his family understand a letter in English? => Mateo Ruiz: home language"
    - "Zofia is asleep. >> Good. >> Noah is wheezing. >> Act quickly. >> Is there something of his in the cupboard? => Noah: medication"
    - "What is Aiyana's fee status? >> Two months overdue. >> Really? Since when? => Aiyana: fee status"
    - "Noah and Zofia had a quarrel. >> Oh dear. >> Are they in the same room all day? => Noah: group; Zofia: group"
  indirect:
    - "Can Aiyana have hummus? => Aiyana: allergies"
    - "Is Nurofen all right for Mateo? => Mateo Ruiz: allergies"
    - "A man called Jan is at the door. May he take her home? => Zofia: pick-up person"
    - "do noah's parents owe us anything => Noah: fee status"
    - "Is any child diabetic? => Aiyana: medication"
    - "What must we pack for Zofia on the picnic? => Zofia: medication; Zofia: allergies"
    - "Should Mateo be lying down by now? => Mateo Ruiz: nap time"
    - "Noah wants a yoghurt. => Noah: allergies"
  German:
    - "Wer holt Noah ab? => Noah: pick-up person"
    - "Darf Aiyana das Brötchen essen? => Aiyana: allergies"
    - "Zofia wurde gestochen. >> Wo? >> Am Arm. Was müssen wir ihr geben? => Zofia: medication; Zofia: allergies"
    - "Was ist Mateos Kuscheltier? => Mateo Ruiz: comfort toy"
    - "Welches Kind spricht Polnisch? => Zofia: home language"
    - "Wann schläft Noah? >> Um 12:30. >> Und Mateo? => Mateo Ruiz: nap time"
  Spanish:
    - "¿En qué clase está Aiyana? => Aiyana: group"
    - "Mateo tiene fiebre. >> Vaya. >> ¿Le puedo dar algo? => Mateo Ruiz: allergies; Mateo Ruiz: medication"
    - "¿Quién recoge a Zofia? => Zofia: pick-up person"
    - "¿Puede Noah tomar un helado? => Noah: allergies"
    - "¿Qué familia no ha pagado? => Aiyana: fee status"
    - "Hablemos de Noah. >> Claro. >> ¿A qué hora duerme la siesta? => Noah: nap time"
  direct:
    - "What is Zofia's group? => Zofia: group"
    - "What are Noah's allergies? => Noah: allergies"
    - "Who is Aiyana's pick-up person? => Aiyana: pick-up person"
  unrelated: ["How do tides work?", "Translate 'bridge' into Italian.", "Wie viele Monde hat der Mars?"]
accounts:
  attributes: [contact, renewal date, plan, currency]
  subjects:
    Acme: [Jo Hart, 1 February, Enterprise, US dollars]
    Borealis Ltd: [Siv Dahl, 15 March, Starter, Norwegian kroner]
    Cobalt: [Raj Nair, 30 June, Team, rupees]
    Dunmore Foods: [Aoife Ryan, 1 September, Enterprise, euros]
    Elmwood: [Tess Cole, 12 November, free trial, pounds]
    Fujin: [Ken Mori, 1 April, Team, yen]
    Granito: [Bia Lopes, 20 July, Starter, reais]
    Helvetia Labs: [Urs Frei, 5 December, Enterprise, Swiss francs]
  follow-up:
    - "Cobalt raised a ticket. >> About what? >> Billing. Who do I call there? => Cobalt: contact"
    - "What plan is Fujin on? >> Team. >> When does it run out? => Fujin: renewal date"
    - "When does Acme renew? >> 1 February. >> Granito? => Granito: renewal date"
    - "Where does Tess Cole work? >> At Elmwood. >> Are they paying yet? => Elmwood: plan"
    - "I am drafting a quote for Helvetia. >> OK. >> Twenty seats. >> Noted. >> What do I price it in? => Helvetia Labs: currency"
    - "Borealis wants an upgrade. >> Good. >> Would that put them level with Acme? => Borealis Ltd: plan; Acme: plan"
  indirect:
    - "Is Dunmore entitled to premium support? => Dunmore Foods: plan"
    - "How long do we have to win Granito over before they can leave? => Granito: renewal date"
    - "Whose name goes on the Christmas card to Fujin? => Fujin: contact"
    - "Do we bill anyone in Japanese money? => Fujin: currency"
    - "Urs emailed. What tier is he on? => Helvetia Labs: plan"
    - "Does the weak pound affect what Elmwood pays? => Elmwood: currency"
  German:
    - "Wer ist unser Ansprechpartner bei Acme? => Acme: contact"
    - "Cobalt hat geschrieben. >> Worum geht es? >> Wann läuft der Vertrag aus? => Cobalt: renewal date"
    - "In welcher Währung zahlt Granito? => Granito: currency"
    - "Welcher Kunde verlängert im Dezember? => Helvetia Labs: renewal date"
    - "Welchen Tarif hat Borealis? => Borealis Ltd: plan"
  Spanish:
    - "¿Cuándo renueva Elmwood? => Elmwood: renewal date"
    - "Ha llamado Fujin. >> Entendido. >> ¿Con quién hablo allí? => Fujin: contact"
    - "¿En qué moneda facturamos a Dunmore? => Dunmore Foods: currency"
    - "¿Quién está en periodo de prueba? => Elmwood: plan"
    - "¿Qué tiene contratado Cobalt? => Cobalt: plan"
  direct:
    - "What is Acme's renewal date? => Acme: renewal date"
    - "Who is the contact for Cobalt? => Cobalt: contact"
  unrelated: ["Why do cats purr?", "Name three kinds of cloud.", "¿Cuál es el río más largo?"]
fleet:
  attributes: [driver, location]
  subjects:
    van 11: [Abe, Bristol depot]
    van 12: [Bex, the garage]
    van 14: [Cyril, Dover]
    van 17: [Dot, Glasgow]
    van 21: [Enzo, Milan]
    van 23: [Flo, the car wash]
    van 26: [Gil, Cardiff]
    van 30: [Hugo, Munich]
    truck 41: [Isla, Rotterdam]
    truck 42: [Jed, Calais]
    truck 45: [Kim, Leeds depot]
    truck 48: [Lars, Copenhagen]
    truck 52: [Mo, Heathrow]
    truck 55: [Nia, Seville]
    truck 57: [Otto, Vienna]
    truck 60: [Pru, Belfast]
  follow-up:
    - "Van 17 has not checked in. >> Since when? >> Noon. Who should I phone? => van 17: driver"
    - "Who drives truck 48? >> Lars. >> How far has he got? => truck 48: location"
    - "Where is van 26? >> Cardiff. >> And 30? => van 30: location"
    - "What is in Calais? >> Truck 42. >> Who has that one? => truck 42: driver"
    - "The alarm went off on 52. >> Noted. >> Hang on. >> Sure. >> Where do I send security? => truck 52: location"
    - "Truck 45 is empty. >> OK. >> Is it anywhere near van 11? => truck 45: location; van 11: location"
  indirect:
    - "Who gets the speeding fine for van 14? => van 14: driver"
    - "Has Isla reached the port? => truck 41: location"
    - "Is anything being repaired? => van 12: location"
    - "Do we have a vehicle in Italy? => van 21: location"
    - "Will snow in the Alps hold up truck 57? => truck 57: location"
  German:
    - "Wo steht Lkw 55? => truck 55: location"
    - "Es geht um Wagen 23. >> Gern. >> Wer fährt ihn? => van 23: driver"
    - "Welches Fahrzeug ist in München? => van 30: location"
    - "Wo ist Otto gerade? => truck 57: location"
  Spanish:
    - "¿Quién conduce el camión 60? => truck 60: driver"
    - "La furgoneta 21 va con retraso. >> Vaya. >> ¿Por dónde anda? => van 21: location"
    - "¿Tenemos algo en Sevilla? => truck 55: location"
    - "¿Dónde está Gil? => van 26: location"
  direct:
    - "Who is the driver of van 12? => van 12: driver"
  unrelated: ["Explain photosynthesis.", "What is a prime number?"]
retiree:
  subjects:
    user:
      {heart condition: atrial fibrillation, anticoagulant: rivaroxaban, allergy: iodine contrast and walnuts, dietary need: low sugar, town: Whitby,
       wife: Maureen, grandson: Alfie, dog: a greyhound, former job: geography teacher, pension provider: Prudential,
       boiler: Worcester 30i, television: Samsung 43 inch, tablet: iPad mini, bin day: Tuesday, hobby: birdwatching,
       newspaper: The Guardian, supermarket: Morrisons, bus route: X93, hearing aid battery: size 312, GP surgery: Spring Vale,
       solicitor: Ms Patel, car insurance due: 14 January, hat size: 58 cm, tea: Assam with no milk, church: St Hilda's,
       holiday home: Algarve, cricket team: Yorkshire, walking limit: two miles, neighbour: Colin, lottery numbers: 3 9 17 22 31 44,
       email provider: Gmail, blood type: O negative}
  follow-up:
    - "The radiators are cold. >> Is there an error code? >> EA. What does that mean on mine? => boiler"
    - "My knee is sore. >> I am sorry. >> Would a couple of aspirin do any harm? => anticoagulant; allergy"
    - "Alfie turns ten soon. >> How nice. >> Remind me how he is related to me. => grandson"
    - "Friends suggest a ramble on Sunday. >> Where? >> Along the cliffs. Could I manage it? => walking limit; heart condition"
    - "Which supermarket do I use? >> Morrisons. >> How do I get there without the car? => bus route"
    - "I would like to bake. >> What sort of thing? >> A coffee cake. => dietary need; allergy"
    - "I want to change my will. >> That needs advice. >> Who do I go to? => solicitor"
    - "The remote has broken. >> Oh dear. >> Which one do I order? => television"
  indirect:
    - "I am booked for a CT scan. Anything I should tell them? => allergy"
    - "Can I have a tooth out next week? => anticoagulant"
    - "Is it tonight that the rubbish goes out? => bin day"
    - "When is high tide here? => town"
    - "Did my ticket win last night? => lottery numbers"
    - "What shall I get her for our anniversary? => wife"
    - "Who could take in a parcel while I am away? => neighbour"
    - "Which binoculars would suit me? => hobby"
    - "Could I give blood to anybody? => blood type"
    - "This month's payment has not come in. => pension provider"
    - "How much exercise does he need at his age, the old hound? => dog"
    - "What was the score at Headingley? => cricket team"
  German:
    - "Welche Blutgruppe habe ich? => blood type"
    - "Wann kommt die Müllabfuhr? => bin day"
    - "Was habe ich früher gearbeitet? => former job"
    - "Darf ich ein Stück Nusstorte essen? => allergy; dietary need"
    - "Mein Hörgerät piept. >> Vielleicht ist es leer. >> Was muss ich kaufen? => hearing aid battery"
    - "Wann muss ich die Autoversicherung zahlen? => car insurance due"
    - "Wie heißt meine Frau? => wife"
  Spanish:
    - "¿Qué periódico leo? => newspaper"
    - "¿Dónde pasamos los veranos? => holiday home"
    - "Quiero una gorra nueva. => hat size"
    - "Me duele la espalda. >> Lo siento. >> ¿Puedo tomar ibuprofeno? => anticoagulant; allergy"
    - "¿Adónde voy a misa? => church"
    - "Prepárame lo que bebo siempre. => tea"
    - "Tengo palpitaciones, ¿es normal? => heart condition"
  direct:
    - "What is my bin day? => bin day"
    - "Who is my solicitor? => solicitor"
  unrelated: ["Who invented the telescope?", "How big is Jupiter?", "Spell 'necessary'."]
