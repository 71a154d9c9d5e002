# Copy to .github/workflows/. It expects faceaudit.toml in the repository's root, and faceaudit's git URL in
# faceaudit-requirements.txt, as in git+https://HOST/faceaudit.git@TAG. A pull request from a fork sees no variables.
name: Face privacy gate
on: [pull_request]
permissions:
  contents: read
jobs:
  faceaudit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          lfs: true
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - name: Install
        run: |
          pip install uv
          uv pip install --system --torch-backend cpu -r faceaudit-requirements.txt
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface/hub
          key: faceaudit-models-${{ hashFiles('faceaudit-requirements.txt') }}
      - name: Fetch the default models
        run: faceaudit fetch
      - name: Audit
        run: faceaudit check --report audit/report.md --report audit/report.html
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('audit/report.md') != '' }}
        run: cat audit/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: faceaudit
          path: audit/
