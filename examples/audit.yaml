# handover-audit run --config examples/audit.yaml
scenario: medicines
only: [update_depth]
levels: {update_depth: [1, 3]}
threads: 40
base_url: http://localhost:11434/v1
model: smollm2:360m
systems:
  - name: today
  - name: latest-first
    system: Prescriptions change. Always answer with the one that was mentioned last.
out: prompts-audit
