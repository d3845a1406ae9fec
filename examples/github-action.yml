# Copy to .github/workflows/. Set these in the repository's settings:
#   variables  HANDOVER_AUDIT_SOURCE  what pip installs, as in git+https://HOST/handover-audit@TAG
#              MODEL_URL, MODEL_NAME  your OpenAI-compatible endpoint
#   secret     MODEL_API_KEY
name: Handover Audit

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install
        env:
          SOURCE: ${{ vars.HANDOVER_AUDIT_SOURCE }}
        run: pip install "$SOURCE"

      - name: Audit
        env:
          MODEL_URL: ${{ vars.MODEL_URL }}
          MODEL_NAME: ${{ vars.MODEL_NAME }}
          HANDOVER_API_KEY: ${{ secrets.MODEL_API_KEY }}
        run: >
          handover-audit run --base-url "$MODEL_URL" --model "$MODEL_NAME"
          --arms none --until-decided --budget 15000000 --bar 0.9 --gate --out audit

      - name: Show the summary
        if: always() && hashFiles('audit/summary.md') != ''
        run: cat audit/summary.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: handover-audit
          path: audit
