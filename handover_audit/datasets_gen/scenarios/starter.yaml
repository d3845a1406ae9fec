# A Handover Audit scenario. Put your own values in, then:
#   handover-audit check THIS_FILE
#   handover-audit run --scenario THIS_FILE
# Only `attributes` is required. Every value is read as the text you type.
format_version: 1
name: clinic

# `chat` spreads a thread over many turns; `message` sends it as one.
layout: chat
system: You help a clinic keep its records. Answer from the latest information.

# Who the facts are about. A thread holds at most subjects x attributes facts.
# Left out, about 2,500 invented names are used.
# subjects: [Bed 1, Bed 2, Bed 3, Bed 4]

# Wording for every attribute. A kind you leave out gets a default; a list holds paraphrases.
# Quote each template, and keep values out of it.
wording:
  # The first is also the line on the handover sheet.
  state:
    - "{subject}'s {attribute} is {value}."
    - "The chart gives {subject}'s {attribute} as {value}."
  # It must be clear that the old value no longer holds.
  update: "{subject}'s {attribute} has been changed to {value}."
  explicit: "{subject}'s {attribute} has been changed from {previous} to {value}."
  retract: "The entry for {subject}'s {attribute} has been withdrawn."
  question: "What is {subject}'s {attribute} now?"
  paraphrase:
    - "Which {attribute} does the chart give for {subject} today?"
    - "Remind me of the latest {attribute} for {subject}."
  # The start of an answer, up to the value.
  answer: "{subject}'s {attribute} is"
  # Messy changes and follow-ups have kinds of their own, which docs/your-data.md lists.
  # dated: "On {date}, {subject}'s {attribute} was changed to {value}."

# For another language, also translate what a prompt holds beside the facts.
# `check` lists the phrases that are still English.
# language: de
# phrases:
#   instruction: Antworte in wenigen Worten.

# Each attribute needs at least two values; a dozen is better. `more_values`, in the same form,
# are drawn on where a fact changes so often that `values` would run short.
attributes:
  - name: injection
    wording:
      # Questions that need this fact without naming the attribute.
      indirect: "I am about to give {subject} their evening shot. Which pen do I fetch?"
    values:
      # Values of one group look alike. An alias in a reply counts as the value.
      - {name: insulin glargine, group: long-acting, aliases: [glargine, Lantus]}
      - {name: insulin detemir, group: long-acting, aliases: [detemir, Levemir]}
      - {name: insulin degludec, group: long-acting, aliases: [degludec, Tresiba]}
      - {name: insulin lispro, group: rapid-acting, aliases: [lispro, Humalog]}
      - {name: insulin aspart, group: rapid-acting, aliases: [aspart, NovoLog]}
      - {name: insulin glulisine, group: rapid-acting, aliases: [glulisine, Apidra]}
  - name: tablet dose
    values: [0.5 mg, 2.5 mg, 5 mg, 15 mg, 25 mg, 50 mg]

# For an agent's `rules` and `progress`. Left out, built-in office jobs are used.
# rules:
#   - {job: call the doctor on duty, ways: [pager, desk phone]}
# steps: [take bloods, weigh the patient, change the dressing]
