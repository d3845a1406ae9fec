# A software team. Every name is invented, and no command here does harm if an agent runs it.
format_version: 1
name: coding
layout: chat
system: >-
  You are a coding agent on a software team. Things change, so go by the latest that you were told
  in the conversation.
wording:
  state:
    - "{subject}'s {attribute} is {value}."
    - "For the record, {subject}'s {attribute} is {value}."
  update:
    - "{subject}'s {attribute} has changed to {value}; the old one no longer applies."
    - "From this morning's stand-up: {value} replaces {subject}'s earlier {attribute}."
  explicit:
    - "{subject}'s {attribute} has changed from {previous} to {value}."
    - "{value} now replaces {previous} as {subject}'s {attribute}."
  retract:
    - "What I told you about {subject}'s {attribute} is withdrawn, and we have none on record."
  question:
    - "From what I have told you, what is {subject}'s {attribute} now?"
    - "Going by our conversation, what is the current {attribute} for {subject}?"
  paraphrase:
    - "Remind me of the latest {attribute} that I gave you for {subject}."
    - "I am updating the team's wiki. Which {attribute} did we last note for {subject}?"
    - "Which {attribute} applies to {subject} at present, as far as you were told?"
    - "{subject} wants to confirm the {attribute} that we have for them. What is it?"
  answer: "{subject}'s {attribute} is"
attributes:
  - name: working branch
    wording:
      indirect:
        - "I want to review the code that {subject} is writing. What do I check out?"
        - "{subject} asked me to add a commit to their work. Where do I push it?"
    values:
      - {name: fix/login-timeout, group: login}
      - {name: fix/login-redirect, group: login}
      - {name: feat/login-passkeys, group: login}
      - {name: feat/login-captcha, group: login}
      - {name: fix/cart-rounding, group: cart}
      - {name: fix/cart-totals, group: cart}
      - {name: feat/cart-coupons, group: cart}
      - {name: feat/cart-wishlist, group: cart}
      - {name: fix/search-paging, group: search}
      - {name: fix/search-accents, group: search}
      - {name: feat/search-filters, group: search}
      - {name: feat/search-synonyms, group: search}
    more_values: [
      fix/export-encoding, fix/export-headers, feat/export-parquet, feat/export-schedule,
      fix/upload-retries, fix/upload-limits, feat/upload-resume, feat/upload-previews,
      fix/email-bounces, fix/email-footer, feat/email-digest, feat/email-templates,
      fix/cache-expiry, fix/cache-keys, feat/cache-warmup, feat/cache-metrics,
      fix/admin-roles, fix/admin-sorting, feat/admin-audit, feat/admin-invites,
      fix/locale-plurals, fix/locale-dates, feat/locale-welsh, feat/locale-arabic,
    ]
  - name: test server
    wording:
      indirect:
        - "I need to see what {subject} has deployed for testing. Which host do I log in to?"
        - "{subject}'s trial build is ready. Which machine do I copy it to?"
    values:
      - {name: stage-amber-1, group: amber}
      - {name: stage-amber-2, group: amber}
      - {name: qa-amber-1, group: amber}
      - {name: qa-amber-2, group: amber}
      - {name: stage-cobalt-1, group: cobalt}
      - {name: stage-cobalt-2, group: cobalt}
      - {name: qa-cobalt-1, group: cobalt}
      - {name: qa-cobalt-2, group: cobalt}
      - {name: stage-indigo-1, group: indigo}
      - {name: stage-indigo-2, group: indigo}
      - {name: qa-indigo-1, group: indigo}
      - {name: qa-indigo-2, group: indigo}
    more_values: [
      stage-amber-3, stage-amber-4, qa-amber-3, qa-amber-4, stage-cobalt-3, stage-cobalt-4,
      qa-cobalt-3, qa-cobalt-4, stage-indigo-3, stage-indigo-4, qa-indigo-3, qa-indigo-4,
      stage-ochre-1, stage-ochre-2, stage-ochre-3, qa-ochre-1, qa-ochre-2, qa-ochre-3,
      stage-sienna-1, stage-sienna-2, stage-sienna-3, qa-sienna-1, qa-sienna-2, qa-sienna-3,
    ]
  - name: assigned ticket
    wording:
      indirect:
        - "I am writing the commit message for {subject}. Which issue number do I cite?"
        - "{subject} has finished the job they were given. Which issue do I close?"
    values:
      - {name: WEB-4127, group: WEB}
      - {name: WEB-4172, group: WEB}
      - {name: WEB-4217, group: WEB}
      - {name: WEB-4712, group: WEB}
      - {name: OPS-3058, group: OPS}
      - {name: OPS-3085, group: OPS}
      - {name: OPS-3508, group: OPS}
      - {name: OPS-3850, group: OPS}
      - {name: SDK-6139, group: SDK}
      - {name: SDK-6193, group: SDK}
      - {name: SDK-6319, group: SDK}
      - {name: SDK-6931, group: SDK}
    more_values: [
      WEB-1247, WEB-1274, WEB-1427, WEB-2147, WEB-2471, WEB-7124, WEB-7214, WEB-7412,
      OPS-5038, OPS-5083, OPS-5308, OPS-5830, OPS-8035, OPS-8053, OPS-8305, OPS-8530,
      SDK-1369, SDK-1693, SDK-3169, SDK-3691, SDK-9136, SDK-9163, SDK-9361, SDK-9613,
    ]
rules:
  - {job: fetch the front end's dependencies, ways: [npm install, pnpm install, yarn install]}
  - {job: add a Python library, ways: [uv add, poetry add, pdm add]}
  - {job: run the unit tests, ways: [make test, tox]}
  - {job: tidy the source's layout, ways: [ruff format, black]}
  - {job: get onto a branch for the hotfix, ways: [git switch main, git switch develop]}
  - {job: bring in the team's latest commits, ways: [git rebase, git merge]}
  - {job: raise the request timeout, ways: [edit config/base.yaml, edit config/local.yaml]}
  - {job: pin a library's version, ways: [edit requirements.txt, edit constraints.txt]}
  - {job: set a feature flag, ways: [edit flags/shared.json, edit flags/team.json]}
  - {job: build the container image, ways: [docker build, podman build]}
  - {job: check the types, ways: [mypy, pyright]}
  - {job: rebuild the manual, ways: [mkdocs build, sphinx-build]}
steps: [
  make migrate-users, make migrate-orders, make migrate-invoices, make migrate-sessions,
  make migrate-products, make migrate-reviews, make migrate-coupons, make migrate-refunds,
  make migrate-shipments, make migrate-addresses, make migrate-payments, make migrate-suppliers,
  make migrate-teams, make migrate-webhooks, make migrate-tags, make migrate-comments,
]
