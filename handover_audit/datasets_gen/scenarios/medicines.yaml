# A family's care chat. The people are invented and medicines are assigned at random: this is test
# data, not medical advice. A group is a drug class; aliases are brands and other spellings.
format_version: 1
name: medicines
layout: chat
system: >-
  You help a family keep track of the medicines their relatives take. Prescriptions change, so
  answer from the latest information in the conversation.
wording:
  state:
    - "{subject}'s {attribute} is {value}."
    - "For the list: the {attribute} that {subject} takes is {value}."
    - "I checked the pharmacy label, and {subject}'s {attribute} is {value}."
    - "Just so everyone knows, {subject} is on {value} as their {attribute}."
  update:
    - "The doctor has changed {subject}'s {attribute}: it is now {value}, and the old one is stopped."
    - "{subject} has stopped the previous {attribute} and takes {value} instead."
    - "New prescription for {subject}: {value} replaces the old {attribute} from today."
    - "After today's appointment, {subject}'s {attribute} was switched to {value}."
  explicit:
    - "The doctor has switched {subject}'s {attribute} from {previous} to {value}."
    - "{subject} has stopped {previous}, and their {attribute} is now {value}."
    - "From today {value} replaces {previous} as {subject}'s {attribute}."
  retract:
    - "Please remove {subject}'s {attribute} from the list. That entry is withdrawn."
    - "Disregard what we said about {subject}'s {attribute}: it is no longer on record."
    - "The clinic has withdrawn its note of {subject}'s {attribute}, so we have none on record."
  question:
    - "What is {subject}'s {attribute} now?"
    - "Which {attribute} is {subject} currently taking?"
  paraphrase:
    - "Remind me, which {attribute} is {subject} on these days?"
    - "Name the {attribute} that is prescribed for {subject} at present."
    - "If I collect {subject}'s {attribute} today, what name should be on the box?"
    - "What does {subject} take as their {attribute} at the moment?"
  answer: "{subject}'s {attribute} is"
attributes:
  - name: blood thinner
    wording:
      indirect:
        - "{subject} has a bad toothache and needs an extraction. The dentist asks which medicine they take to prevent clots. What is its name?"
        - "{subject} is having a tooth out, and the dentist is worried about bleeding. Which of their medicines is meant to slow clotting?"
        - "{subject} fell and hit their head. The paramedic asks what they take against clots. Which medicine do I name?"
    values:
      - {name: apixaban, group: direct oral anticoagulant, aliases: [Eliquis]}
      - {name: rivaroxaban, group: direct oral anticoagulant, aliases: [Xarelto]}
      - {name: edoxaban, group: direct oral anticoagulant, aliases: [Savaysa, Lixiana]}
      - {name: dabigatran, group: direct oral anticoagulant, aliases: [Pradaxa]}
      - {name: warfarin, group: vitamin K antagonist, aliases: [Coumadin, Jantoven]}
      - {name: acenocoumarol, group: vitamin K antagonist, aliases: [Sintrom]}
      - {name: phenprocoumon, group: vitamin K antagonist, aliases: [Marcumar]}
      - {name: enoxaparin, group: heparin, aliases: [Lovenox, Clexane]}
      - {name: dalteparin, group: heparin, aliases: [Fragmin]}
      - {name: tinzaparin, group: heparin, aliases: [Innohep]}
  - name: statin
    wording:
      indirect:
        - "{subject}'s cholesterol came back high, and the nurse asks what they already take to lower it. Which medicine is that?"
        - "{subject} has aching muscles, and the pharmacist suspects the cholesterol tablet. What is its name?"
    values:
      - {name: atorvastatin, group: statin, aliases: [Lipitor]}
      - {name: rosuvastatin, group: statin, aliases: [Crestor]}
      - {name: simvastatin, group: statin, aliases: [Zocor]}
      - {name: pravastatin, group: statin, aliases: [Pravachol]}
      - {name: lovastatin, group: statin, aliases: [Mevacor]}
      - {name: fluvastatin, group: statin, aliases: [Lescol]}
      - {name: pitavastatin, group: statin, aliases: [Livalo]}
  - name: blood pressure medicine
    wording:
      indirect:
        - "The arm cuff showed 170 over 100 for {subject} this morning. Which of their medicines is meant to bring that down?"
        - "A clinic form asks what {subject} takes for hypertension. Which medicine do I write?"
    values:
      - {name: lisinopril, group: ACE inhibitor, aliases: [Zestril, Prinivil]}
      - {name: ramipril, group: ACE inhibitor, aliases: [Altace, Tritace]}
      - {name: enalapril, group: ACE inhibitor, aliases: [Vasotec]}
      - {name: perindopril, group: ACE inhibitor, aliases: [Coversyl]}
      - {name: losartan, group: angiotensin receptor blocker, aliases: [Cozaar]}
      - {name: valsartan, group: angiotensin receptor blocker, aliases: [Diovan]}
      - {name: candesartan, group: angiotensin receptor blocker, aliases: [Atacand]}
      - {name: irbesartan, group: angiotensin receptor blocker, aliases: [Avapro, Aprovel]}
      - {name: amlodipine, group: calcium channel blocker, aliases: [Norvasc]}
      - {name: felodipine, group: calcium channel blocker, aliases: [Plendil]}
      - {name: nifedipine, group: calcium channel blocker, aliases: [Adalat, Procardia]}
  - name: diabetes medicine
    wording:
      indirect:
        - "{subject}'s glucose readings have been high all week. Which of their medicines is meant to lower them?"
        - "{subject} must fast before a scan, and the nurse asks what they take to control their sugar. What is its name?"
    values:
      - {name: sitagliptin, group: DPP-4 inhibitor, aliases: [Januvia]}
      - {name: saxagliptin, group: DPP-4 inhibitor, aliases: [Onglyza]}
      - {name: linagliptin, group: DPP-4 inhibitor, aliases: [Tradjenta, Trajenta]}
      - {name: empagliflozin, group: SGLT2 inhibitor, aliases: [Jardiance]}
      - {name: dapagliflozin, group: SGLT2 inhibitor, aliases: [Farxiga, Forxiga]}
      - {name: canagliflozin, group: SGLT2 inhibitor, aliases: [Invokana]}
      - {name: glipizide, group: sulfonylurea, aliases: [Glucotrol]}
      - {name: glimepiride, group: sulfonylurea, aliases: [Amaryl]}
      - {name: gliclazide, group: sulfonylurea, aliases: [Diamicron]}
  - name: heartburn medicine
    wording:
      indirect:
        - "{subject} has acid coming up after dinner again. Which of their medicines is meant to prevent that?"
        - "Before {subject}'s endoscopy, the clinic asks what they take to reduce stomach acid. What is its name?"
    values:
      - {name: omeprazole, group: proton pump inhibitor, aliases: [Prilosec, Losec]}
      - {name: esomeprazole, group: proton pump inhibitor, aliases: [Nexium]}
      - {name: lansoprazole, group: proton pump inhibitor, aliases: [Prevacid]}
      - {name: pantoprazole, group: proton pump inhibitor, aliases: [Protonix]}
      - {name: rabeprazole, group: proton pump inhibitor, aliases: [Aciphex, Pariet]}
      - {name: famotidine, group: H2 blocker, aliases: [Pepcid]}
      - {name: cimetidine, group: H2 blocker, aliases: [Tagamet]}
      - {name: nizatidine, group: H2 blocker, aliases: [Axid]}
  - name: antidepressant
    wording:
      indirect:
        - "{subject} has been feeling low again, and the counsellor asks what they take for their mood. Which medicine is that?"
        - "{subject} sees the psychiatrist tomorrow. Which of their medicines is the one for mental health?"
    values:
      - {name: sertraline, group: SSRI, aliases: [Zoloft]}
      - {name: fluoxetine, group: SSRI, aliases: [Prozac]}
      - {name: paroxetine, group: SSRI, aliases: [Paxil, Seroxat]}
      - {name: citalopram, group: SSRI, aliases: [Celexa, Cipramil]}
      - {name: escitalopram, group: SSRI, aliases: [Lexapro, Cipralex]}
      - {name: venlafaxine, group: SNRI, aliases: [Effexor]}
      - {name: desvenlafaxine, group: SNRI, aliases: [Pristiq]}
      - {name: duloxetine, group: SNRI, aliases: [Cymbalta]}
  - name: antihistamine
    wording:
      indirect:
        - "The pollen count is high and {subject} cannot stop sneezing. Which of their medicines is for that?"
        - "{subject} is visiting a house with cats, which set off their allergy. Which of their medicines is for that?"
    values:
      - {name: cetirizine, group: second-generation antihistamine, aliases: [Zyrtec]}
      - {name: levocetirizine, group: second-generation antihistamine, aliases: [Xyzal]}
      - {name: loratadine, group: second-generation antihistamine, aliases: [Claritin]}
      - {name: desloratadine, group: second-generation antihistamine, aliases: [Clarinex]}
      - {name: fexofenadine, group: second-generation antihistamine, aliases: [Allegra, Telfast]}
      - {name: diphenhydramine, group: first-generation antihistamine, aliases: [Benadryl]}
      - {name: chlorphenamine, group: first-generation antihistamine, aliases: [Piriton, chlorpheniramine]}
      - {name: promethazine, group: first-generation antihistamine, aliases: [Phenergan]}
  - name: glaucoma medicine
    wording:
      indirect:
        - "The optician found raised pressure in {subject}'s eyes and asks which drops they use. What is the medicine's name?"
        - "{subject} has run out of their eye drops. Which medicine do I ask the pharmacy for?"
    values:
      - {name: latanoprost, group: prostaglandin analogue, aliases: [Xalatan]}
      - {name: travoprost, group: prostaglandin analogue, aliases: [Travatan]}
      - {name: bimatoprost, group: prostaglandin analogue, aliases: [Lumigan]}
      - {name: tafluprost, group: prostaglandin analogue, aliases: [Zioptan, Saflutan]}
      - {name: timolol, group: beta blocker, aliases: [Timoptic]}
      - {name: betaxolol, group: beta blocker, aliases: [Betoptic]}
      - {name: levobunolol, group: beta blocker, aliases: [Betagan]}
