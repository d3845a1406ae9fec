scenario: orders.yaml
only: update_depth,delay
levels: {update_depth: [1, 3]}
arms: [none, sheet]
update-slots: 3
bar: 0.8
until_decided: true
budget: 100000
gate: true
gate_arm: sheet
out: audit
max_retries: 2
systems:
  - name: local
    base_url: http://localhost:11434/v1
    model: small
    system: Be brief.
    max_tokens: 64
    model_args: {default_headers: {X-Team: blue}}
    generation: {top_p: 0.5}
  - agent: system.py:conversation
    timeout: 30
