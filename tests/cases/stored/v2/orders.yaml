format_version: 1
name: orders
language: en
layout: tools
system: You work at a help desk.
subjects: [Ann, Bo, Cy, Di]
attributes:
  - name: city
    values: [Leeds, {name: Oslo, aliases: [Christiania], group: north}, Turin]
    more_values: [Lisbon, Cologne]
    wording:
      dated: "On {date}, {subject} moved to {value}."
phrases:
  instruction: Be brief.
  sheet_header: "[Accounts]"
  sheet_footer: "[End of accounts]"
  acknowledgements: ["{Fine|Good}.", Understood., Got it.]
  general_knowledge:
    Which month follows May?: June
  stand_ins: {person: Caller, email: "[mail]", link: "[address]", phone: "[number]"}
tools:
  lookup: account
  other: help
  request: "Open {subject}'s {attribute}."
  instruction: "Call {tool}."
  actions:
    - attribute: city
      name: ship_part
      argument: city
      description: Ship a part to a customer.
      job: "Ship {subject} a part."
