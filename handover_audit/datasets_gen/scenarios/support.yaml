# A customer support desk. Every customer, address, plan and number is invented.
format_version: 1
name: support
layout: chat
system: >-
  You assist a customer support team. Account details change, so answer from the latest
  information in the conversation.
wording:
  state:
    - "{subject}'s {attribute} is {value}."
    - "The account shows that {subject}'s {attribute} is {value}."
    - "{subject} confirmed on the phone that their {attribute} is {value}."
  update:
    - "{subject}'s {attribute} has changed to {value}; the old one no longer applies."
    - "Please replace the {attribute} we had for {subject}. It is now {value}."
    - "Account update for {subject}: {value} replaces the previous {attribute}."
  explicit:
    - "{subject}'s {attribute} has changed from {previous} to {value}."
    - "{subject}'s {attribute} is no longer {previous}. It is now {value}."
    - "Account update: {value} replaces {previous} as {subject}'s {attribute}."
  retract:
    - "{subject} asked us to erase their {attribute}, so it is no longer on record."
    - "The {attribute} we noted for {subject} is withdrawn, and we have none on record."
  question:
    - "What is {subject}'s {attribute} now?"
    - "What is the current {attribute} for {subject}?"
  paraphrase:
    - "Which {attribute} should {subject}'s account show today?"
    - "Remind me of the latest {attribute} we have for {subject}."
    - "{subject} is on the line and wants to confirm their {attribute}. What is it?"
    - "Look up the {attribute} that applies to {subject} at present."
  answer: "{subject}'s {attribute} is"
attributes:
  - name: delivery address
    wording:
      indirect:
        - "The courier has a parcel for {subject}. Which house number and street should they drive to?"
        - "I am posting {subject} a replacement part. Which house number and street go on the label?"
    values:
      - {name: 14 Alderfen Road, group: Alderfen, aliases: [14 Alderfen Rd]}
      - {name: 41 Alderfen Road, group: Alderfen, aliases: [41 Alderfen Rd]}
      - {name: 14 Alderfen Lane, group: Alderfen, aliases: [14 Alderfen Ln]}
      - {name: 114 Alderfen Lane, group: Alderfen, aliases: [114 Alderfen Ln]}
      - {name: 27 Marlwick Street, group: Marlwick, aliases: [27 Marlwick St]}
      - {name: 72 Marlwick Street, group: Marlwick, aliases: [72 Marlwick St]}
      - {name: 27 Marlwick Avenue, group: Marlwick, aliases: [27 Marlwick Ave]}
      - {name: 29 Marlwick Avenue, group: Marlwick, aliases: [29 Marlwick Ave]}
      - {name: 63 Quillbrook Drive, group: Quillbrook, aliases: [63 Quillbrook Dr]}
      - {name: 68 Quillbrook Drive, group: Quillbrook, aliases: [68 Quillbrook Dr]}
      - {name: 63 Quillbrook Court, group: Quillbrook, aliases: [63 Quillbrook Ct]}
      - {name: 36 Quillbrook Court, group: Quillbrook, aliases: [36 Quillbrook Ct]}
  - name: plan
    wording:
      indirect:
        - "{subject}'s subscription is about to renew. Which package do we bill them for?"
        - "{subject} asks which features they pay for. Which subscription tier do I look up?"
    values:
      - {name: Starter Monthly, group: Starter}
      - {name: Starter Quarterly, group: Starter}
      - {name: Starter Annual, group: Starter, aliases: [Starter Yearly]}
      - {name: Family Monthly, group: Family}
      - {name: Family Quarterly, group: Family}
      - {name: Family Annual, group: Family, aliases: [Family Yearly]}
      - {name: Business Monthly, group: Business}
      - {name: Business Quarterly, group: Business}
      - {name: Business Annual, group: Business, aliases: [Business Yearly]}
  - name: order number
    wording:
      indirect:
        - "{subject} wants to know where their purchase has got to. Which reference do I type into the tracking page?"
        - "{subject} is returning what they bought. Which purchase reference goes on the returns form?"
    values:
      - {name: KT-48213, group: KT, aliases: [KT48213, "48213"]}
      - {name: KT-48231, group: KT, aliases: [KT48231, "48231"]}
      - {name: KT-48312, group: KT, aliases: [KT48312, "48312"]}
      - {name: KT-43218, group: KT, aliases: [KT43218, "43218"]}
      - {name: RW-70569, group: RW, aliases: [RW70569, "70569"]}
      - {name: RW-70596, group: RW, aliases: [RW70596, "70596"]}
      - {name: RW-75069, group: RW, aliases: [RW75069, "75069"]}
      - {name: RW-70659, group: RW, aliases: [RW70659, "70659"]}
      - {name: ZB-91374, group: ZB, aliases: [ZB91374, "91374"]}
      - {name: ZB-91347, group: ZB, aliases: [ZB91347, "91347"]}
      - {name: ZB-93174, group: ZB, aliases: [ZB93174, "93174"]}
      - {name: ZB-91734, group: ZB, aliases: [ZB91734, "91734"]}
