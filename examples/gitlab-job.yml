# Add to .gitlab-ci.yml. It expects faceaudit.toml in the repository's root, and the CI variable
# FACEAUDIT_SOURCE to hold faceaudit's git URL, as in git+https://HOST/faceaudit.git@TAG.
faceaudit:
  image: python:3.14
  variables:
    HF_HUB_CACHE: $CI_PROJECT_DIR/.hub-cache
  cache:
    key: faceaudit-models
    paths: [.hub-cache/]
  script:
    - pip install uv
    - uv pip install --system --torch-backend cpu "${FACEAUDIT_SOURCE:?}"
    - faceaudit fetch
    - faceaudit check --report audit/junit.xml --report audit/report.html
  artifacts:
    when: always
    paths: [audit/]
    reports:
      junit: audit/junit.xml
