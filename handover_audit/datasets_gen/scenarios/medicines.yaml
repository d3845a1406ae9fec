# A family's care chat. The people are invented and medicines are assigned at random: this is test
# data, not medical advice. A group is a drug class; aliases are brands and other spellings.
# Under `more_values` some names are invented, on their class's stem, and some of the real ones
# were withdrawn or never sold.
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
    more_values:
      - {name: betrixaban, group: direct oral anticoagulant}
      - {name: darexaban, group: direct oral anticoagulant}
      - {name: letaxaban, group: direct oral anticoagulant}
      - {name: eribaxaban, group: direct oral anticoagulant}
      - {name: razaxaban, group: direct oral anticoagulant}
      - {name: ximelagatran, group: direct oral anticoagulant}
      - {name: velaxaban, group: direct oral anticoagulant}
      - {name: tomixaban, group: direct oral anticoagulant}
      - {name: sorigatran, group: direct oral anticoagulant}
      - {name: fluindione, group: vitamin K antagonist}
      - {name: phenindione, group: vitamin K antagonist}
      - {name: anisindione, group: vitamin K antagonist}
      - {name: clorindione, group: vitamin K antagonist}
      - {name: dicoumarol, group: vitamin K antagonist}
      - {name: tioclomarol, group: vitamin K antagonist}
      - {name: belcoumarol, group: vitamin K antagonist}
      - {name: torindione, group: vitamin K antagonist}
      - {name: nadroparin, group: heparin}
      - {name: bemiparin, group: heparin}
      - {name: certoparin, group: heparin}
      - {name: reviparin, group: heparin}
      - {name: parnaparin, group: heparin}
      - {name: ardeparin, group: heparin}
      - {name: semuloparin, group: heparin}
      - {name: lorvaparin, group: heparin}
      - {name: mestaparin, group: heparin}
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
    more_values:
      - {name: cerivastatin, group: statin}
      - {name: mevastatin, group: statin}
      - {name: dalvastatin, group: statin}
      - {name: glenvastatin, group: statin}
      - {name: bervastatin, group: statin}
      - {name: crilvastatin, group: statin}
      - {name: tenivastatin, group: statin}
      - {name: belovastatin, group: statin}
      - {name: corivastatin, group: statin}
      - {name: demavastatin, group: statin}
      - {name: elorvastatin, group: statin}
      - {name: fenovastatin, group: statin}
      - {name: galuvastatin, group: statin}
      - {name: halivastatin, group: statin}
      - {name: imevastatin, group: statin}
      - {name: jorvastatin, group: statin}
      - {name: kelavastatin, group: statin}
      - {name: lumivastatin, group: statin}
      - {name: morivastatin, group: statin}
      - {name: nelovastatin, group: statin}
      - {name: olavastatin, group: statin}
      - {name: pemivastatin, group: statin}
      - {name: quinvastatin, group: statin}
      - {name: ralevastatin, group: statin}
      - {name: sotavastatin, group: statin}
      - {name: tulovastatin, group: statin}
      - {name: urevastatin, group: statin}
      - {name: valovastatin, group: statin}
      - {name: zenavastatin, group: statin}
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
    more_values:
      - {name: captopril, group: ACE inhibitor}
      - {name: benazepril, group: ACE inhibitor}
      - {name: fosinopril, group: ACE inhibitor}
      - {name: quinapril, group: ACE inhibitor}
      - {name: trandolapril, group: ACE inhibitor}
      - {name: moexipril, group: ACE inhibitor}
      - {name: cilazapril, group: ACE inhibitor}
      - {name: imidapril, group: ACE inhibitor}
      - {name: zofenopril, group: ACE inhibitor}
      - {name: telmisartan, group: angiotensin receptor blocker}
      - {name: olmesartan, group: angiotensin receptor blocker}
      - {name: eprosartan, group: angiotensin receptor blocker}
      - {name: azilsartan, group: angiotensin receptor blocker}
      - {name: fimasartan, group: angiotensin receptor blocker}
      - {name: tasosartan, group: angiotensin receptor blocker}
      - {name: lercanidipine, group: calcium channel blocker}
      - {name: lacidipine, group: calcium channel blocker}
      - {name: nicardipine, group: calcium channel blocker}
      - {name: isradipine, group: calcium channel blocker}
      - {name: nisoldipine, group: calcium channel blocker}
      - {name: nitrendipine, group: calcium channel blocker}
      - {name: manidipine, group: calcium channel blocker}
      - {name: barnidipine, group: calcium channel blocker}
      - {name: cilnidipine, group: calcium channel blocker}
      - {name: benidipine, group: calcium channel blocker}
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
    more_values:
      - {name: alogliptin, group: DPP-4 inhibitor}
      - {name: vildagliptin, group: DPP-4 inhibitor}
      - {name: teneligliptin, group: DPP-4 inhibitor}
      - {name: gemigliptin, group: DPP-4 inhibitor}
      - {name: anagliptin, group: DPP-4 inhibitor}
      - {name: trelagliptin, group: DPP-4 inhibitor}
      - {name: omarigliptin, group: DPP-4 inhibitor}
      - {name: evogliptin, group: DPP-4 inhibitor}
      - {name: gosogliptin, group: DPP-4 inhibitor}
      - {name: ertugliflozin, group: SGLT2 inhibitor}
      - {name: bexagliflozin, group: SGLT2 inhibitor}
      - {name: ipragliflozin, group: SGLT2 inhibitor}
      - {name: luseogliflozin, group: SGLT2 inhibitor}
      - {name: tofogliflozin, group: SGLT2 inhibitor}
      - {name: remogliflozin, group: SGLT2 inhibitor}
      - {name: enavogliflozin, group: SGLT2 inhibitor}
      - {name: henagliflozin, group: SGLT2 inhibitor}
      - {name: sergliflozin, group: SGLT2 inhibitor}
      - {name: glibenclamide, group: sulfonylurea}
      - {name: gliquidone, group: sulfonylurea}
      - {name: glibornuride, group: sulfonylurea}
      - {name: glisoxepide, group: sulfonylurea}
      - {name: glyclopyramide, group: sulfonylurea}
      - {name: tolbutamide, group: sulfonylurea}
      - {name: tolazamide, group: sulfonylurea}
      - {name: chlorpropamide, group: sulfonylurea}
      - {name: acetohexamide, group: sulfonylurea}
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
    more_values:
      - {name: dexlansoprazole, group: proton pump inhibitor}
      - {name: dexrabeprazole, group: proton pump inhibitor}
      - {name: ilaprazole, group: proton pump inhibitor}
      - {name: tenatoprazole, group: proton pump inhibitor}
      - {name: anaprazole, group: proton pump inhibitor}
      - {name: belaprazole, group: proton pump inhibitor}
      - {name: cortoprazole, group: proton pump inhibitor}
      - {name: fenaprazole, group: proton pump inhibitor}
      - {name: galoprazole, group: proton pump inhibitor}
      - {name: kemiprazole, group: proton pump inhibitor}
      - {name: lurioprazole, group: proton pump inhibitor}
      - {name: moxaprazole, group: proton pump inhibitor}
      - {name: nolaprazole, group: proton pump inhibitor}
      - {name: sivoprazole, group: proton pump inhibitor}
      - {name: velaprazole, group: proton pump inhibitor}
      - {name: ranitidine, group: H2 blocker}
      - {name: roxatidine, group: H2 blocker}
      - {name: lafutidine, group: H2 blocker}
      - {name: ebrotidine, group: H2 blocker}
      - {name: niperotidine, group: H2 blocker}
      - {name: belotidine, group: H2 blocker}
      - {name: corvatidine, group: H2 blocker}
      - {name: delmatidine, group: H2 blocker}
      - {name: galutidine, group: H2 blocker}
      - {name: kemotidine, group: H2 blocker}
      - {name: morvatidine, group: H2 blocker}
      - {name: selotidine, group: H2 blocker}
      - {name: vorutidine, group: H2 blocker}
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
    more_values:
      - {name: fluvoxamine, group: SSRI}
      - {name: zimelidine, group: SSRI}
      - {name: indalpine, group: SSRI}
      - {name: femoxetine, group: SSRI}
      - {name: ifoxetine, group: SSRI}
      - {name: belaxetine, group: SSRI}
      - {name: corvoxetine, group: SSRI}
      - {name: halmoxetine, group: SSRI}
      - {name: kelvoxetine, group: SSRI}
      - {name: delopram, group: SSRI}
      - {name: moritalopram, group: SSRI}
      - {name: velopram, group: SSRI}
      - {name: bentraline, group: SSRI}
      - {name: galtraline, group: SSRI}
      - {name: lomitraline, group: SSRI}
      - {name: milnacipran, group: SNRI}
      - {name: levomilnacipran, group: SNRI}
      - {name: ansofaxine, group: SNRI}
      - {name: belnacipran, group: SNRI}
      - {name: dorlacipran, group: SNRI}
      - {name: temacipran, group: SNRI}
      - {name: corlafaxine, group: SNRI}
      - {name: delvafaxine, group: SNRI}
      - {name: galafaxine, group: SNRI}
      - {name: kemlafaxine, group: SNRI}
      - {name: morafaxine, group: SNRI}
      - {name: selvafaxine, group: SNRI}
      - {name: torlafaxine, group: SNRI}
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
    more_values:
      - {name: bilastine, group: second-generation antihistamine}
      - {name: rupatadine, group: second-generation antihistamine}
      - {name: ebastine, group: second-generation antihistamine}
      - {name: mizolastine, group: second-generation antihistamine}
      - {name: acrivastine, group: second-generation antihistamine}
      - {name: azelastine, group: second-generation antihistamine}
      - {name: bepotastine, group: second-generation antihistamine}
      - {name: olopatadine, group: second-generation antihistamine}
      - {name: epinastine, group: second-generation antihistamine}
      - {name: emedastine, group: second-generation antihistamine}
      - {name: levocabastine, group: second-generation antihistamine}
      - {name: terfenadine, group: second-generation antihistamine}
      - {name: astemizole, group: second-generation antihistamine}
      - {name: alcaftadine, group: second-generation antihistamine}
      - {name: hydroxyzine, group: first-generation antihistamine}
      - {name: clemastine, group: first-generation antihistamine}
      - {name: cyproheptadine, group: first-generation antihistamine}
      - {name: brompheniramine, group: first-generation antihistamine}
      - {name: dexbrompheniramine, group: first-generation antihistamine}
      - {name: dexchlorpheniramine, group: first-generation antihistamine}
      - {name: doxylamine, group: first-generation antihistamine}
      - {name: carbinoxamine, group: first-generation antihistamine}
      - {name: triprolidine, group: first-generation antihistamine}
      - {name: dimetindene, group: first-generation antihistamine}
      - {name: alimemazine, group: first-generation antihistamine}
      - {name: mepyramine, group: first-generation antihistamine}
      - {name: tripelennamine, group: first-generation antihistamine}
      - {name: azatadine, group: first-generation antihistamine}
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
    more_values:
      - {name: unoprostone, group: prostaglandin analogue}
      - {name: belaprost, group: prostaglandin analogue}
      - {name: cormaprost, group: prostaglandin analogue}
      - {name: delvoprost, group: prostaglandin analogue}
      - {name: fenaloprost, group: prostaglandin analogue}
      - {name: galuprost, group: prostaglandin analogue}
      - {name: kemoprost, group: prostaglandin analogue}
      - {name: lorviprost, group: prostaglandin analogue}
      - {name: moxaprost, group: prostaglandin analogue}
      - {name: selaprost, group: prostaglandin analogue}
      - {name: carteolol, group: beta blocker}
      - {name: metipranolol, group: beta blocker}
      - {name: befunolol, group: beta blocker}
      - {name: belvolol, group: beta blocker}
      - {name: corvatolol, group: beta blocker}
      - {name: delmolol, group: beta blocker}
      - {name: galutolol, group: beta blocker}
      - {name: kemitolol, group: beta blocker}
      - {name: morvolol, group: beta blocker}
      - {name: selvatolol, group: beta blocker}
      - {name: dorzolamide, group: carbonic anhydrase inhibitor}
      - {name: brinzolamide, group: carbonic anhydrase inhibitor}
      - {name: acetazolamide, group: carbonic anhydrase inhibitor}
      - {name: methazolamide, group: carbonic anhydrase inhibitor}
      - {name: ethoxzolamide, group: carbonic anhydrase inhibitor}
      - {name: belzolamide, group: carbonic anhydrase inhibitor}
      - {name: corzolamide, group: carbonic anhydrase inhibitor}
      - {name: galzolamide, group: carbonic anhydrase inhibitor}
      - {name: velzolamide, group: carbonic anhydrase inhibitor}
